import { spawn } from "node:child_process";
import type { Readable } from "node:stream";
import { describeError } from "@muster/base";
import { childEnvironment, hasCode } from "@muster/protocol";
import type { HopProcess, HopProcessExit } from "./wire/hop-process.ts";

const stderrTailLength = 4096;
/** A helper of the program's, such as a ProxyCommand, may hold its pipes after it has gone. */
const lingerMs = 500;
/** To leave by itself once its stdin has closed, and then to obey TERM, which may mean stopping commands. */
const exitMs = 2000;
const termMs = 30_000;

/** Starts a program on the agent's machine. */
export function startLocalProcess([program = "", ...args]: readonly string[]): HopProcess {
  // In a session of its own it has no terminal to ask for a password on, and Ctrl-C reaches the agent alone.
  const child = spawn(program, args, { env: childEnvironment(), cwd: "/", detached: true });
  let stderr = "";
  const parting = new Promise<HopProcessExit>((resolve) => {
    child.on("error", (error) => {
      const code = hasCode(error, "ENOENT") ? "ENOENT" : undefined;
      if (child.pid === undefined) resolve({ unstarted: { code, reason: describeError(error) }, stderr });
    });
    child.once("close", (code) => resolve({ code: code ?? undefined, stderr }));
  });
  // Out of file descriptors, a child has no streams at all.
  const streams = [child.stdin, child.stdout, child.stderr].filter(Boolean);
  for (const stream of streams) stream.on("error", () => {});
  child.stderr?.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-stderrTailLength);
  });
  const letGo = (): void => {
    for (const stream of streams) stream.destroy();
  };
  child.once("exit", () => setTimeout(letGo, lingerMs).unref());

  return {
    pid: child.pid,
    parting,
    output: chunksOf(child.stdout),
    write: (data) => new Promise((resolve) => (child.stdin ? child.stdin.write(data, () => resolve()) : resolve())),
    close() {
      if (child.pid === undefined) return;
      child.stdin.destroy();
      child.stdout.destroy();
      setTimeout(() => {
        child.kill("SIGTERM");
        child.kill("SIGCONT");
        letGo();
        child.unref();
        setTimeout(() => child.kill("SIGKILL"), termMs).unref();
      }, exitMs).unref();
    },
  };
}

async function* chunksOf(stream: Readable): AsyncGenerator<Buffer> {
  try {
    yield* stream;
  } catch {
    // A pipe that breaks has ended like any other, and `parting` says why.
  }
}
