// The options that only a function which runs a program can honour: standard input, and exit codes that are a success.
import { invalid } from "./error.ts";
import type { Invocation } from "./generated/index.ts";
import { limits } from "./limits.ts";

/** Whether the call's result is a program's exit code and output. A module counts once the mesh has looked it up. */
export function runsCommand({ function: name, module }: Pick<Invocation, "function" | "module">): boolean {
  return module ? module.style === "MODULE_STYLE_SCRIPT" : name.startsWith("cmd.");
}

export function checkOkExitCodes(codes: unknown): void {
  const isCode = (code: unknown): boolean => Number.isInteger(code) && Number(code) >= 0 && Number(code) <= 255;
  if (!Array.isArray(codes) || codes.length > limits.okExitCodes || !codes.every(isCode))
    throw invalid(`okExitCodes must be a list of at most ${limits.okExitCodes} exit codes, each from 0 to 255`);
}

/** Refuses these options if they are malformed, or if the function would have to ignore them. */
export function checkCommandOptions(invocation: Invocation): void {
  const { function: name, stdin, okExitCodes, files } = invocation;
  const onlyCommands = "only cmd.run, cmd.exec, cmd.script and modules of the style script do";
  if (stdin && !runsCommand(invocation)) throw invalid(`${name} takes no standard input (--stdin): ${onlyCommands}`);
  if (okExitCodes.length > 0 && !runsCommand(invocation))
    throw invalid(`${name} does not end with an exit code (--ok-exit): ${onlyCommands}`);
  checkOkExitCodes(okExitCodes);
  if (stdin && !files.includes(stdin.sha256)) throw invalid("stdin.sha256 must be one of the job's files");
  if (stdin && !/^([0-9a-f]{64})?$/.test(stdin.key)) throw invalid("stdin.key must be 64 hex digits");
}
