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

/** For connecting, logging in and starting Python. */
const openMs = 45_000;
/** How much a banner and a shell's profile may print first. */
const maxChatterBytes = 1024 * 1024;
const keptChatterBytes = 1024;

/** Where a hop starts from. */
export interface Origin {
  start(argv: readonly string[]): HopProcess;
  /** Its interpreter, if it is a context. */
  readonly python?: string;
}

/** Takes one hop and starts the Python program there. What it throws says why not, but not which hop. */
export async function connect(hop: Hop, origin: Origin, signal: AbortSignal): Promise<ContextConnection> {
  signal.throwIfAborted();
  const method = methodOf(hop);
  const argv = method.command(hop, [operand("Python", hop.python || "python3"), ...pythonArguments], origin.python);
  for (let words = argv; ; ) {
    const conduit = origin.start(words);
    try {
      return await greet(hop, conduit, signal);
    } catch (error) {
      conduit.close();
      const fewer = error instanceof Ended && method.withoutUnknownOption?.(words, error.parting.stderr);
      if (!fewer) throw error instanceof Ended ? diagnose(hop, words[0] ?? "", error.parting, error.stdout) : error;
      words = fewer;
    }
  }
}

/** The hop's program ended before the far side greeted. */
class Ended extends Error {
  readonly parting: HopProcessExit;
  readonly stdout: string;

  constructor(parting: HopProcessExit, stdout: string) {
    super("it ended");
    this.parting = parting;
    this.stdout = stdout;
  }
}

async function greet(hop: Hop, conduit: HopProcess, signal: AbortSignal): Promise<ContextConnection> {
  // The program's text has the NUL escaped, so an echo of it is no greeting.
  const greeting = `\0muster-${randomBytes(12).toString("hex")}\n`;

  async function untilGreeted(): Promise<Buffer> {
    let heard = Buffer.alloc(0);
    for (let totalBytes = 0; totalBytes <= maxChatterBytes; ) {
      const { done, value } = await conduit.output.next();
      if (done) throw new Ended(await conduit.parting, heard.toString());
      totalBytes += value.length;
      heard = Buffer.concat([heard.subarray(-keptChatterBytes), value]);
      const at = heard.indexOf(greeting);
      if (at >= 0) return heard.subarray(at + greeting.length);
    }
    throw new Error(`it printed more than ${formatBytes(maxChatterBytes)} before Python started`);
  }

  const sent = conduit.write(programLine(greeting));
  const late = (): Error => new Error(`it timed out: Python had not started after ${openMs / 1000} s`);
  const [first] = await within(unlessAborted(Promise.all([untilGreeted(), sent]), signal), openMs, late);
  return new ContextConnection(methodOf(hop).address(hop), conduit, first);
}
