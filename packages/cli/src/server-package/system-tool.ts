import { execFile } from "node:child_process";
import { childEnvironment, MusterError } from "@muster/protocol";

/** Longer than systemd takes to give up on a unit that does not stop. */
const timeoutMs = 300_000;

/** Runs one of the system's programs, and returns its standard output, trimmed. */
export function systemTool(name: string, ...args: string[]): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(name, args, { env: childEnvironment(), timeout: timeoutMs }, (error, stdout, stderr) => {
      if (!error) return resolve(stdout.trim());
      const why = error.killed ? `it did not end in ${timeoutMs / 1000} s` : stderr.trim() || error.code;
      reject(new MusterError("FAILED_PRECONDITION", `\`${[name, ...args].join(" ")}\` failed: ${why}`));
    });
  });
}
