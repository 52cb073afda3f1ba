import { verified } from "@muster/transfer";
import { invalidArguments } from "../run-failure.ts";
import { defineFunction } from "./function.ts";
import { interpreterOf, runProgram } from "./run-program.ts";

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
    async run({ command, shell = "/bin/sh" }, context) {
      if (Buffer.byteLength(command) <= maxInlineScriptBytes) return runProgram(context, [shell, "-c", "--", command]);
      const { host } = context;
      const path = await host.scratch("script");
      await host.write(path, [Buffer.from(command)], { mode: 0o600 });
      return runProgram(context, [shell, path]);
    },
  }),

  defineFunction({
    name: "cmd.exec",
    summary: "Runs a program with no shell, so its arguments arrive exactly as they are.",
    parameters: {
      program: { type: "text", required: true, help: "A path, or a name on PATH." },
      args: { type: "words", help: "Its arguments." },
    },
    async run({ program, args = [] }, context) {
      if (program === "") throw invalidArguments("the program's name is empty");
      return runProgram(context, [program, ...args]);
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
    async run({ args = [], sha256 }, context) {
      const { host, fileClient } = context;
      const path = await host.scratch("script");
      await host.write(path, verified(fileClient().fetch(sha256), sha256), { mode: 0o700 });
      return runProgram(context, [...(await interpreterOf(host, path)), path, ...args]);
    },
  }),
];
