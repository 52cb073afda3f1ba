import { randomBytes } from "node:crypto";
import { formatBytes } from "@muster/protocol";
import type { Conduit } from "./conduit.ts";
import { diagnose } from "./diagnosis.ts";
import { Link } from "./link.ts";
import { methodOf } from "./methods/index.ts";
import { operand } from "./methods/method.ts";
import type { Hop } from "./place.ts";
import { programLine, pythonArguments } from "./program.ts";
import { unlessAborted, within } from "./waiting.ts";

/** For connecting, logging in and starting Python. */
const openMs = 45_000;
/** How much a banner and a shell's profile may print first. */
const maxChatterBytes = 1024 * 1024;
const keptChatterBytes = 1024;

/** Where a hop starts from. */
export interface Origin {
  start(argv: readonly string[]): Conduit;
  /** Its interpreter, if it is a context. */
  readonly python?: string;
}

/** Takes one hop and starts the Python program there. What it throws says why not, but not which hop. */
export async function connect(hop: Hop, origin: Origin, signal: AbortSignal): Promise<Link> {
  signal.throwIfAborted();
  const method = methodOf(hop);
  const argv = method.command(hop, [operand("Python", hop.python || "python3"), ...pythonArguments], origin.python);
  const conduit = origin.start(argv);
  // The program's text has the NUL escaped, so an echo of it is no greeting.
  const greeting = `\0muster-${randomBytes(12).toString("hex")}\n`;

  async function untilGreeted(): Promise<Buffer> {
    let heard = Buffer.alloc(0);
    for (let totalBytes = 0; totalBytes <= maxChatterBytes; ) {
      const { done, value } = await conduit.output.next();
      if (done) throw diagnose(hop, argv[0] ?? "", await conduit.parting, heard.toString());
      totalBytes += value.length;
      heard = Buffer.concat([heard.subarray(-keptChatterBytes), value]);
      const at = heard.indexOf(greeting);
      if (at >= 0) return heard.subarray(at + greeting.length);
    }
    throw new Error(`it printed more than ${formatBytes(maxChatterBytes)} before Python started`);
  }

  try {
    const sent = conduit.write(programLine(greeting, hop.method === "user"));
    const late = (): Error => new Error(`it timed out: Python had not started after ${openMs / 1000} s`);
    const [first] = await within(unlessAborted(Promise.all([untilGreeted(), sent]), signal), openMs, late);
    return new Link(method.address(hop), conduit, first);
  } catch (error) {
    conduit.close();
    throw error;
  }
}
