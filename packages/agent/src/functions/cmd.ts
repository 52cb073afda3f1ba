import { verified } from "@muster/transfer";
import type { Host } from "../host/host.ts";
import { invalidArguments } from "../run-failure.ts";
import { defineFunction } from "./function.ts";

/** Linux takes at most 128 KiB in one argument. */
const maxInlineScriptBytes = 100 * 1024;

export const cmdFunctions = [
  defineFunction({
    name: "cmd.run",
    summary: "Runs a command through the shell.",
    parameters: {
      command: { type: "text", required: true, help: "The whole command, as one argument." },
      shell: { type: "text", named: true, help: "The shell. Default: /bin/sh." },
    },
    async run({ command, shell = "/bin/sh" }, { host }) {
      if (Buffer.byteLength(command) <= maxInlineScriptBytes) {
        return { exit: await host.spawn([shell, "-c", "--", command]) };
      }
      const path = await host.scratch("script");
      await host.write(path, [Buffer.from(command)], { mode: 0o600 });
      return { exit: await host.spawn([shell, path]) };
    },
  }),

  defineFunction({
    name: "cmd.exec",
    summary: "Runs a program with no shell, so its arguments arrive exactly as they are.",
    parameters: {
      program: { type: "text", required: true, help: "A path, or a name on PATH." },
      args: { type: "words", help: "Its arguments." },
    },
    async run({ program, args = [] }, { host }) {
      if (program === "") throw invalidArguments("the program's name is empty");
      return { exit: await host.spawn([program, ...args]) };
    },
  }),

  defineFunction({
    name: "cmd.script",
    summary: "Runs a script or a program that comes with the job.",
    parameters: {
      script: { type: "text", required: true, help: "Its path on the caller's machine. The command uploads it." },
      args: { type: "words", help: "Its arguments." },
      sha256: { type: "sha256", named: true, required: true, help: "The uploaded content. The command sets this." },
    },
    async run({ args = [], sha256 }, { host, fileClient }) {
      const path = await host.scratch("script");
      await host.write(path, verified(fileClient().fetch(sha256), sha256), { mode: 0o700 });
      return { exit: await host.spawn([...(await interpreterOf(host, path)), path, ...args]) };
    },
  }),
];

/**
 * Reads the #! line as the kernel would. A script that is passed to its interpreter runs even if the agent's folder is
 * mounted noexec.
 */
async function interpreterOf(host: Host, path: string): Promise<string[]> {
  for await (const chunk of host.read(path)) {
    const head = chunk.toString("utf8", 0, 256);
    if (head.startsWith("\x7fELF")) return [];
    const [, program, argument] = /^#![ \t]*(\S+)[ \t]*(.*)/.exec(head) ?? [];
    if (program) return argument?.trim() ? [program, argument.trim()] : [program];
    break;
  }
  return ["/bin/sh"];
}
