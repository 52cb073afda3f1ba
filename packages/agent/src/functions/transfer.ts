import { excerpt } from "@muster/base";
import { Offer, pack } from "@muster/transfer";
import { defineFunction } from "./function.ts";
import { encryptedCopy, keyParameter } from "./playbook.ts";
import { pushFunction } from "./push.ts";

export const transferFunctions = [
  pushFunction,

  defineFunction({
    name: "file.pull",
    summary: "Sends a file or a folder to the mesh, for the job's publisher to collect. `muster pull` calls it.",
    parameters: { path: { type: "text", required: true, help: "What to send." }, key: keyParameter },
    async run({ path: given, key }, { host, fileClient }) {
      const path = key === undefined ? given : await encryptedCopy(host, given, key);
      const client = fileClient();
      const { manifest, files, bytes, skipped, heldBack } = await pack(host, path, client, { holdBack: true });
      if (heldBack) {
        const { delivery, signal } = client.options;
        const offer = new Offer(client, heldBack, { delivery, manifest });
        if (!(await offer.serve(signal))) await offer.store(signal);
      }
      const skippedNames = skipped.length > 0 && { skipped: skipped.slice(0, 100).map((name) => excerpt(name, 200)) };
      return { value: { manifest, files, bytes, ...skippedNames } };
    },
  }),
];
