import { spawn } from "node:child_process";
import type { Readable } from "node:stream";
import { describeError } from "@muster/base";
import { childEnvironment, hasCode } from "@muster/protocol";
import type { HopProcess, HopProcessExit } from "./wire/hop-process.ts";

const stderrTailLength = 4096;
/** A child of the program, such as a ProxyCommand, may hold the pipes open after the program has exited. */
const pipeCloseDelayMs = 500;
/** Once its stdin has closed, the program gets this long to exit by itself before TERM. */
const termAfterMs = 2000;
/** The time from TERM to KILL. It is long because the program may have commands to stop. */
const killAfterMs = 30_000;

/** Starts a program on the agent's machine. */
export function startLocalProcess([program = "", ...args]: readonly string[]): HopProcess {
  // In a session of its own, the program has no terminal to ask for a password on, and Ctrl-C reaches only the agent.
  const child = spawn(program, args, { env: childEnvironment(), cwd: "/", detached: true });
  let stderr = "";
  const exit = new Promise<HopProcessExit>((resolve) => {
    child.on("error", (error) => {
      const code = hasCode(error, "ENOENT") ? "ENOENT" : undefined;
      if (child.pid === undefined) resolve({ startError: { code, reason: describeError(error) }, stderr });
    });
    child.once("close", (code) => resolve({ code: code ?? undefined, stderr }));
  });
  // If the agent is out of file descriptors, the child has no streams at all.
  const streams = [child.stdin, child.stdout, child.stderr].filter(Boolean);
  for (const stream of streams) stream.on("error", () => {});
  child.stderr?.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-stderrTailLength);
  });
  const closePipes = (): void => {
    for (const stream of streams) stream.destroy();
  };
  child.once("exit", () => setTimeout(closePipes, pipeCloseDelayMs).unref());

  return {
    pid: child.pid,
    exit,
    output: chunksOf(child.stdout),
    write: (data) => new Promise((resolve) => (child.stdin ? child.stdin.write(data, () => resolve()) : resolve())),
    close() {
      if (child.pid === undefined) return;
      child.stdin.destroy();
      child.stdout.destroy();
      setTimeout(() => {
        child.kill("SIGTERM");
        child.kill("SIGCONT");
        closePipes();
        child.unref();
        setTimeout(() => child.kill("SIGKILL"), killAfterMs).unref();
      }, termAfterMs).unref();
    },
  };
}

async function* chunksOf(stream: Readable): AsyncGenerator<Buffer> {
  try {
    yield* stream;
  } catch {
    // A broken pipe counts as the end of the output. `exit` says why it ended.
  }
}
