import { formatBytes, invalid, limits } from "@muster/protocol";
import { gather, verified } from "@muster/transfer";
import { defineFunction, type FunctionContext } from "./function.ts";

const input = {
  base64: { type: "text", named: true, help: "Its input." },
  sha256: { type: "sha256", named: true, help: "Instead: an upload that comes with the job." },
} as const;

/** What the connection plugin asks of a member, beside files. */
export const playbookFunctions = [
  defineFunction({
    name: "playbook.command",
    summary: "Runs a program with some input. Ansible's connection plugin calls it.",
    parameters: { argv: { type: "words", required: true, help: "The program and its arguments." }, ...input },
    async run({ argv, ...given }, context) {
      return {
        exit: await context.host.spawn(argv, { stdinBase64: (await inputOf(given, context)).toString("base64") }),
      };
    },
  }),

  defineFunction({
    name: "playbook.module",
    summary: "Runs a task's module in a fork of a warm parent. Ansible's connection plugin calls it.",
    parameters: {
      entry: { type: "text", required: true, help: "The module's dotted name in Python." },
      python: { type: "words", required: true, help: "The interpreter and its arguments." },
      bundles: { type: "words", named: true, required: true, help: "The uploaded files. See Module.bundles." },
      profile: { type: "text", named: true, help: "How the input is encoded, since Ansible 2.19." },
      ...input,
    },
    async run({ entry, python, bundles, profile, ...given }, context) {
      const payload = { params: (await inputOf(given, context)).toString(), profile };
      const bundleDir = await context.bundles.fetch(bundles);
      const module = { name: entry, style: "new", entry, bundles, bundleDir, payload } as const;
      return { exit: await context.host.spawn(python, { module }) };
    },
  }),
];

async function inputOf(
  { base64 = "", sha256 }: { readonly base64?: string | undefined; readonly sha256?: string | undefined },
  { depot }: FunctionContext,
): Promise<Buffer> {
  if (sha256 === undefined) return Buffer.from(base64, "base64");
  const bytes = await gather(verified(depot().fetch(sha256), sha256), limits.bundleBytes);
  if (bytes === undefined) throw invalid(`the input is over the limit of ${formatBytes(limits.bundleBytes)}`);
  return bytes;
}
