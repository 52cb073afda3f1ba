import { messageOf } from "@muster/base";
import { MusterError, type StandardInput } from "@muster/protocol";
import { applyCipher, verified } from "@muster/transfer";
import type { Host } from "../host/host.ts";
import { RunFailure } from "../run-failure.ts";
import type { FunctionContext, Returned } from "./function.ts";

/** Runs the program whose exit is the run's result, with the job's standard input. */
export async function runProgram(
  context: FunctionContext,
  argv: readonly string[],
  env?: Readonly<Record<string, string>>,
): Promise<Returned> {
  const stdinPath = context.stdin ? await fetchInput(context.stdin, context) : undefined;
  return { exit: await context.host.spawn(argv, { stdinPath, env }) };
}

/**
 * Puts the whole input in a file, and checks it, before the program starts. So the program can never take a broken
 * transfer for the end of its input, and needs neither the agent nor the mesh to go on reading.
 */
async function fetchInput({ sha256, key }: StandardInput, { host, fileClient }: FunctionContext): Promise<string> {
  const path = await host.scratch("stdin");
  const stored = verified(fileClient().fetch(sha256), sha256);
  try {
    await host.write(path, key ? applyCipher(stored, key) : stored, { mode: 0o600 });
  } catch (cause) {
    if (!(cause instanceof MusterError)) throw cause;
    throw new RunFailure("cannot_start", `it did not start, since its input did not arrive: ${messageOf(cause)}`);
  }
  return path;
}

/**
 * Reads the #! line as the kernel would. A script that is passed to its interpreter runs even if the agent's folder is
 * mounted noexec.
 */
export async function interpreterOf(host: Host, path: string): Promise<string[]> {
  for await (const chunk of host.read(path)) {
    const head = chunk.toString("utf8", 0, 256);
    if (head.startsWith("\x7fELF")) return [];
    const [, program, argument] = /^#![ \t]*(\S+)[ \t]*(.*)/.exec(head) ?? [];
    if (program) return argument?.trim() ? [program, argument.trim()] : [program];
    break;
  }
  return ["/bin/sh"];
}
