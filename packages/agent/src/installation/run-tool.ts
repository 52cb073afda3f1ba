import { execFile } from "node:child_process";
import { describeError, excerpt } from "@muster/base";
import { childEnvironment, MusterError } from "@muster/protocol";

interface Options {
  readonly input?: string;
  readonly signal?: AbortSignal;
  readonly timeoutMs?: number;
}

/** Runs one of the system's programs, and returns what it printed. If it fails, the error says what it said. */
export function runTool(program: string, args: readonly string[], options: Options = {}): Promise<string> {
  const { input, signal, timeoutMs = 600_000 } = options;
  return new Promise((resolve, reject) => {
    const settings = { env: childEnvironment(), cwd: "/", signal, timeout: timeoutMs, killSignal: "SIGKILL" } as const;
    const child = execFile(program, args, settings, (cause, stdout, stderr) => {
      if (cause === null) return resolve(stdout);
      if (signal?.aborted) return reject(signal.reason);
      const ending = cause.killed ? "it did not end in time" : cause.signal && `it was killed by ${cause.signal}`;
      const code = typeof cause.code === "number" ? `it exited with ${cause.code}` : describeError(cause);
      const message = `${program} failed: ${excerpt(stderr.trim(), 1000) || ending || code}`;
      reject(new MusterError("FAILED_PRECONDITION", message, { cause }));
    });
    child.stdin?.on("error", () => {}).end(input);
  });
}
