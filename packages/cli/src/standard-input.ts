import { createReadStream, fstatSync } from "node:fs";
import type { Readable } from "node:stream";
import { isatty } from "node:tty";
import { ansibleSource, mayBeModule, runsCommand, sourceOf } from "@muster/protocol";
import { warn } from "./display/terminal.ts";

/** This command's standard input, for `--stdin`. */
export function openStandardInput(): Readable {
  if (isatty(0)) warn("reading the input from the terminal; end it with Ctrl-D");
  return standardInput();
}

export function standardInput(): Readable {
  const input = fstatSync(0);
  // For a disk or a folder, `process.stdin` is a stream that ends at once, as if the input were empty.
  return input.isBlockDevice() || input.isDirectory() ? createReadStream("", { fd: 0 }) : process.stdin;
}

/** A script often inherits an input that is not meant for the job, so only a person at a terminal is told. */
export function warnOfUnsentInput(name: string): void {
  const mayRead =
    runsCommand({ function: name, module: null }) || (mayBeModule(name) && sourceOf(name) !== ansibleSource);
  if (!mayRead || !(isatty(1) || isatty(2))) return;
  const input = fstatSync(0);
  if (input.isFIFO() || input.isSocket() || (input.isFile() && input.size > 0))
    warn("the piped input is not being sent, so each run's input is empty; to send it, add --stdin");
}
