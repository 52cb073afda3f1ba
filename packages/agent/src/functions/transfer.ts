import { dirname } from "node:path";
import { excerpt, quote } from "@muster/base";
import { type Attributes, pack, unpack } from "@muster/transfer";
import type { Host } from "../host/host.ts";
import { invalidArguments } from "../run-failure.ts";
import { inPlaceParameter } from "./file.ts";
import { defineFunction } from "./function.ts";
import { encryptedCopy, keyParameter } from "./playbook.ts";

export const transferFunctions = [
  defineFunction({
    name: "file.push",
    summary: "Puts an uploaded file or folder in place, fetching only what differs. `muster push` calls it.",
    parameters: {
      path: { type: "text", required: true, help: "What is to become the copy." },
      manifest: { type: "sha256", named: true, required: true, help: "The uploaded list of files." },
      mode: { type: "mode", named: true, help: "Set this mode on every file." },
      owner: { type: "text", named: true, help: "Set this USER, USER:GROUP or :GROUP on everything." },
      preserve: { type: "boolean", named: true, help: "Give everything its source's mode and numeric owner." },
      parents: { type: "boolean", named: true, help: "Make missing folders above it." },
      in_place: inPlaceParameter,
    },
    async run({ path, manifest, mode, owner, preserve, parents, in_place: inPlace }, { host, fileClient }) {
      const attributes = { mode, ...(owner === undefined ? {} : await ownerOf(host, owner)) };
      if (parents) await host.makeFolder(dirname(path), { parents });
      return {
        value: { ...(await unpack(host, path, manifest, fileClient(), { attributes, preserve, inPlace })), path },
      };
    },
  }),

  defineFunction({
    name: "file.pull",
    summary: "Sends a file or a folder to the mesh, for the job's publisher to collect. `muster pull` calls it.",
    parameters: { path: { type: "text", required: true, help: "What to send." }, key: keyParameter },
    async run({ path: given, key }, { host, fileClient }) {
      const path = key === undefined ? given : await encryptedCopy(host, given, key);
      const { manifest, files, bytes, skipped } = await pack(host, path, fileClient());
      const skippedNames = skipped.length > 0 && { skipped: skipped.slice(0, 100).map((name) => excerpt(name, 200)) };
      return { value: { manifest, files, bytes, ...skippedNames } };
    },
  }),
];

async function ownerOf(host: Host, owner: string): Promise<Attributes> {
  const [user, group, extra] = owner.split(":");
  if (extra !== undefined || !(user || group))
    throw invalidArguments(`${quote(owner)} is not USER, USER:GROUP or :GROUP`);
  const idOf = async (kind: "user" | "group", name = ""): Promise<number | undefined> =>
    name === "" ? undefined : /^\d{1,9}$/.test(name) ? Number(name) : host.idOf(kind, name);
  return { uid: await idOf("user", user), gid: await idOf("group", group) };
}
