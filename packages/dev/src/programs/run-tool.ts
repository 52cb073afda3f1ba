import { execFile } from "node:child_process";
import { basename } from "node:path";
import { childEnvironment } from "@muster/protocol";

export interface ToolOptions {
  cwd?: string;
  /** Added to this process's environment. */
  env?: Record<string, string>;
  timeoutMs?: number;
}

const maxOutputBytes = 16 * 1024 * 1024;

/** Runs a tool to its end and returns its standard output. A failure says why in one line. */
export function runTool(file: string, args: readonly string[], options: ToolOptions = {}): Promise<string> {
  const { cwd, timeoutMs = 600_000 } = options;
  // The output is parsed, so it must not be translated.
  const env = childEnvironment({ LC_ALL: "C", ...options.env });
  return new Promise((resolve, reject) => {
    const child = execFile(
      file,
      args,
      { cwd, env, timeout: timeoutMs, killSignal: "SIGKILL", maxBuffer: maxOutputBytes },
      (error, stdout, stderr) => {
        if (!error) return resolve(stdout);
        let reason = `failed: ${lastLines(stderr) || lastLines(stdout) || (error.signal ?? error.code)}`;
        if (error.code === "ENOENT") reason = "is not installed";
        if (error.killed) reason = `did not finish in ${timeoutMs / 1000} s`;
        reject(new Error(`${basename(file)} ${reason}`, { cause: error }));
      },
    );
    child.stdin?.end();
  });
}

function lastLines(output: string): string {
  return output
    .trim()
    .split(/\s*\n\s*/)
    .slice(-3)
    .join(" ");
}
