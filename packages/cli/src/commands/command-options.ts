import type { Mesh, RunOptions } from "@muster/client";
import { hasCode } from "@muster/protocol";
import type { Command } from "commander";
import { asInteger } from "../options.ts";
import { openStandardInput, warnOfUnsentInput } from "../standard-input.ts";

export interface CommandFlags {
  readonly stdin?: boolean;
  readonly okExit?: number[];
  readonly dryRun?: boolean;
}

/** The options of a job that runs a program. */
export function withCommandOptions(command: Command): Command {
  const asCodes = (text: string, earlier: number[] = []): number[] => [
    ...new Set([...earlier, ...text.split(",").map((code) => asInteger(0, 255)(code.trim()))]),
  ];
  return command
    .option("--stdin", "give each run this command's standard input")
    .option("--ok-exit <codes>", "the exit codes that are a success, such as 0,1 (default: 0)", asCodes);
}

/** Adds the standard input to a job's options, if the flags ask for it. */
export async function withInput(
  mesh: Mesh,
  target: string,
  name: string,
  options: RunOptions,
  { stdin, dryRun }: CommandFlags,
): Promise<RunOptions> {
  if (!stdin) warnOfUnsentInput(name);
  if (!stdin) return options;
  const unread = { ...options, stdin: "" };
  if (dryRun) return unread;
  // A pipe can be read only once, so a job that the mesh would refuse must not use it up.
  await mesh.dryRun(target, name, unread).catch((error: unknown) => {
    // A repeated request gets its job, even if its target matches nobody by now.
    if (options.requestId === undefined || !hasCode(error, "NOT_FOUND")) throw error;
  });
  return { ...options, stdin: openStandardInput() };
}
