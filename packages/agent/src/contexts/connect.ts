import { randomBytes } from "node:crypto";
import { formatBytes } from "@muster/base";
import { diagnose } from "./diagnosis.ts";
import type { Hop } from "./hop.ts";
import { methodOf } from "./methods/index.ts";
import { operand } from "./methods/method.ts";
import { programLine, pythonArguments } from "./program.ts";
import { ContextConnection } from "./wire/connection.ts";
import type { HopProcess, HopProcessExit } from "./wire/hop-process.ts";
import { unlessAborted, within } from "./wire/waiting.ts";

/** The time allowed for connecting, logging in and starting Python, together. */
const openTimeoutMs = 45_000;
/** How much a login banner and a shell's profile may print before Python starts. */
const maxBannerBytes = 1024 * 1024;
const keptBannerBytes = 1024;

/** Where a hop starts from. */
export interface Origin {
  start(argv: readonly string[]): HopProcess;
  /** The origin's Python interpreter, if the origin is a context. */
  readonly python?: string;
}

/** Makes one hop and starts the Python program there. An error says why that failed; the pool adds which hop it was. */
export async function connect(hop: Hop, origin: Origin, signal: AbortSignal): Promise<ContextConnection> {
  signal.throwIfAborted();
  const method = methodOf(hop);
  const argv = method.command(hop, [operand("Python", hop.python || "python3"), ...pythonArguments], origin.python);
  for (let words = argv; ; ) {
    const hopProcess = origin.start(words);
    try {
      return await startPython(hop, hopProcess, signal);
    } catch (error) {
      hopProcess.close();
      const retryArgv =
        error instanceof ExitedBeforeGreeting && method.withoutUnknownOption?.(words, error.exit.stderr);
      if (!retryArgv)
        throw error instanceof ExitedBeforeGreeting ? diagnose(hop, words[0] ?? "", error.exit, error.stdout) : error;
      words = retryArgv;
    }
  }
}

/** The hop's process exited before the Python program sent its greeting. */
class ExitedBeforeGreeting extends Error {
  readonly exit: HopProcessExit;
  readonly stdout: string;

  constructor(exit: HopProcessExit, stdout: string) {
    super("it ended");
    this.exit = exit;
    this.stdout = stdout;
  }
}

async function startPython(hop: Hop, hopProcess: HopProcess, signal: AbortSignal): Promise<ContextConnection> {
  // The program's source holds the NUL as an escape, so a shell that echoes the source cannot be taken for the
  // greeting.
  const greeting = `\0muster-${randomBytes(12).toString("hex")}\n`;

  async function untilGreeted(): Promise<Buffer> {
    let received = Buffer.alloc(0);
    for (let totalBytes = 0; totalBytes <= maxBannerBytes; ) {
      const { done, value } = await hopProcess.output.next();
      if (done) throw new ExitedBeforeGreeting(await hopProcess.exit, received.toString());
      totalBytes += value.length;
      received = Buffer.concat([received.subarray(-keptBannerBytes), value]);
      const at = received.indexOf(greeting);
      if (at >= 0) return received.subarray(at + greeting.length);
    }
    throw new Error(`it printed more than ${formatBytes(maxBannerBytes)} before Python started`);
  }

  const sent = hopProcess.write(programLine(greeting));
  const timeoutError = (): Error => new Error(`it timed out: Python had not started after ${openTimeoutMs / 1000} s`);
  const [first] = await within(unlessAborted(Promise.all([untilGreeted(), sent]), signal), openTimeoutMs, timeoutError);
  return new ContextConnection(methodOf(hop).address(hop), hopProcess, first);
}
