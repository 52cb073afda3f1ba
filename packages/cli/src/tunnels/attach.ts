import { closeSync, fstatSync, openSync } from "node:fs";
import { constants, devNull } from "node:os";
import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { describeError, messageOf, widenHeap } from "@muster/base";
import type { Tunnel } from "@muster/client";
import { plainLine } from "@muster/text";
import { onOutputError, warn } from "../display/terminal.ts";
import { exitCodes } from "../exit-codes.ts";
import { stopSignal } from "../signals.ts";
import { standardInput } from "../standard-input.ts";
import { EscapeKey } from "./escape-key.ts";
import { LocalTerminal } from "./local-terminal.ts";

/** A link that is back sooner than this is not worth a line on the screen. */
const quietOutageMs = 1500;

export function terminalSize(): { columns: number; rows: number } {
  // A terminal that does not know its size reports 0.
  return { columns: process.stdout.columns || 80, rows: process.stdout.rows || 24 };
}

/** Joins a tunnel to this command's standard streams until it ends, and sets the exit code. */
export async function attach(tunnel: Tunnel, kind: "terminal" | "pipes" | "port"): Promise<void> {
  const isTyped = kind === "terminal" && process.stdin.isTTY;
  if (isTyped) warn(`${tunnel.recorded ? "this shell is recorded; " : ""}Enter and then ~. leaves it`);
  if (kind !== "terminal") widenHeap();
  const stop = stopSignal(["SIGQUIT"]);
  const terminal = kind === "terminal" ? new LocalTerminal({ isRaw: isTyped }) : undefined;
  let failure: { readonly ofOutput: boolean; readonly error: unknown } | undefined;
  const leave = (cause?: typeof failure): void => {
    failure ??= cause;
    tunnel.destroy();
  };
  stop.addEventListener("abort", () => leave());
  // The usual handler exits at once, and the member would then wait for the tunnel to be resumed.
  process.stdout.off("error", onOutputError).on("error", (error) => leave({ ofOutput: true, error }));
  process.stderr.on("error", () => tunnel.stderr.resume());

  const input = standardInput().on("error", (error) => leave({ ofOutput: false, error }));
  if (isTyped) passKeys(input, tunnel);
  else input.pipe(tunnel);
  tunnel.pipe(process.stdout);
  tunnel.stderr.pipe(process.stderr);
  if (terminal) {
    tunnel.on("data", (data) => terminal.observe(data));
    process.stdout.on("resize", () => tunnel.resize(terminalSize()));
  }
  if (kind === "port") tunnel.once("end", closeStandardOutput);
  if (process.stderr.isTTY) tellOfOutages(tunnel);

  const [{ reason, exitCode = 0, error }] = await Promise.all([
    tunnel.ended,
    ...[tunnel, tunnel.stderr].map((stream) => finished(stream, { writable: false }).catch(() => {})),
  ]);
  terminal?.restore({ resetsModes: reason !== "finished" || exitCode > 128 });
  input.destroy();
  if (failure?.ofOutput) onOutputError(failure.error);
  if (stop.aborted) process.exit(128 + constants.signals[stop.reason as NodeJS.Signals]);
  if (failure) warn(`cannot read the input: ${describeError(failure.error)}`);
  else if (reason !== "finished") warn(reason === "caller_left" ? "left the shell" : `the tunnel ended: ${error}`);
  process.exitCode = reason === "finished" ? exitCode : exitCodes.rawFailed;
}

/** Typing is never held back, so that `~.` works while the member takes no input. */
function passKeys(input: Readable, tunnel: Tunnel): void {
  const escapeKey = new EscapeKey();
  input.on("data", (typed: Buffer) => {
    const { data, leaves } = escapeKey.scan(typed);
    tunnel.write(data);
    if (leaves) tunnel.destroy();
  });
  input.on("end", () => tunnel.destroy());
}

function tellOfOutages(tunnel: Tunnel): void {
  const say = (text: string): void => void process.stderr.write(`\r\nmuster: ${plainLine(text)}\r\n`);
  let timer: NodeJS.Timeout | undefined;
  let hasSaid = false;
  tunnel.on("detached", (cause) => {
    timer = setTimeout(() => {
      hasSaid = true;
      say(`waiting for the link to come back: ${messageOf(cause)}`);
    }, quietOutageMs).unref();
  });
  tunnel.on("resumed", () => {
    clearTimeout(timer);
    if (hasSaid) say("the link is back");
    hasSaid = false;
  });
}

/** Passes on a half-close. Node never closes its standard output, and expects that descriptor to stay in use. */
function closeStandardOutput(): void {
  process.stdout.write("", () => {
    // A socket may be the standard input too, and then only a shutdown says that the output is over.
    if (fstatSync(1).isSocket()) return void process.stdout.end();
    closeSync(1);
    openSync(devNull, "w");
  });
}
