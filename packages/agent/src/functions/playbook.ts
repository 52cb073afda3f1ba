import { formatBytes } from "@muster/base";
import { invalid, limits } from "@muster/protocol";
import { applyCipher, gather, verified } from "@muster/transfer";
import type { Host } from "../host/host.ts";
import type { Login } from "./function.ts";
import { defineFunction, type FunctionContext } from "./function.ts";
import type { Arguments } from "./parameters.ts";

export const keyParameter = {
  type: "text",
  named: true,
  help: "64 hex digits, with which the content is encrypted while the mesh holds it.",
} as const;

const inputParameters = {
  base64: { type: "text", named: true, help: "Its input." },
  sha256: { type: "sha256", named: true, help: "Instead: an upload that comes with the job." },
  key: keyParameter,
} as const;

const loginParameters = {
  login: { type: "boolean", named: true, help: "Log in as the job's user, as ssh would." },
  sudo_from: { type: "text", named: true, help: "Instead: log in as this user, and reach the job's with sudo." },
} as const;

function loginOf({ login, sudo_from: sudoFrom }: Arguments<typeof loginParameters>): Login | undefined {
  return login || sudoFrom !== undefined ? { sudoFrom } : undefined;
}

/** The functions that Ansible's connection plugin calls. For small files it also calls those in file.ts. */
export const playbookFunctions = [
  defineFunction({
    name: "playbook.command",
    summary: "Runs a program with some input. Ansible's connection plugin calls it.",
    parameters: {
      argv: { type: "words", required: true, help: "The program and its arguments." },
      ...inputParameters,
      ...loginParameters,
    },
    loginOf,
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
      ...inputParameters,
      ...loginParameters,
    },
    loginOf,
    async run({ entry, python, bundles, profile, ...given }, context) {
      const payload = { params: (await inputOf(given, context)).toString(), profile };
      const bundleDir = await context.bundles.fetch(bundles);
      const module = { name: entry, style: "new", entry, bundles, bundleDir, payload } as const;
      return { exit: await context.host.spawn(python, { module }) };
    },
  }),

  defineFunction({
    name: "playbook.put",
    summary: "Writes a file that was uploaded encrypted. Ansible's connection plugin calls it.",
    parameters: {
      path: { type: "text", required: true, help: "The file to write." },
      sha256: { type: "sha256", named: true, required: true, help: "The upload." },
      key: { ...keyParameter, required: true },
      mode: { type: "mode", named: true, help: "Set this mode, such as 0644." },
    },
    async run({ path, sha256, key, mode }, { host, fileClient }) {
      const data = applyCipher(verified(fileClient().fetch(sha256), sha256), key);
      await host.write(path, data, { mode });
      await host.sync(path);
      return { value: { path } };
    },
  }),

  defineFunction({
    name: "playbook.reset",
    summary: "Has the member's later runs log in afresh. Ansible's connection plugin calls it.",
    parameters: {},
    onGateway: true,
    async run(_args, { renewContexts }) {
      await renewContexts();
      return { value: true };
    },
  }),
];

/** Makes an encrypted copy of a file, for `file.pull` to send. The copy is removed when the run ends. */
export async function encryptedCopy(host: Host, path: string, key: string): Promise<string> {
  const copy = await host.scratch("encrypted");
  await host.write(copy, applyCipher(host.read(path), key), { mode: 0o600 });
  return copy;
}

async function inputOf(
  { base64 = "", sha256, key }: Arguments<typeof inputParameters>,
  { fileClient }: FunctionContext,
): Promise<Buffer> {
  if (sha256 === undefined) return Buffer.from(base64, "base64");
  const upload = verified(fileClient().fetch(sha256), sha256);
  const bytes = await gather(key === undefined ? upload : applyCipher(upload, key), limits.bundleBytes);
  if (bytes === undefined) throw invalid(`the input is over the limit of ${formatBytes(limits.bundleBytes)}`);
  return bytes;
}
