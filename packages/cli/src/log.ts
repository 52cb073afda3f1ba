import { format } from "node:util";
import { destination, type Logger, pino, stdTimeFunctions } from "pino";

/** JSON lines, to standard error or to a file, which is truncated first. */
export function createLogger(level: string, path?: string): Logger {
  // A full disk or a closed pipe loses log lines, but neither ends the process nor fills its memory.
  const stream = destination({ dest: path ?? 2, sync: true, append: false, mode: 0o600, maxLength: 1024 * 1024 });
  stream.on("error", () => {});
  return pino(
    { level, timestamp: stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } },
    stream,
  );
}

/** Libraries and Node itself print warnings to the console, which would put plain text among the JSON lines. */
export function captureConsole(log: Logger): void {
  console.warn = console.error = (...values: unknown[]) => log.warn(format(...values));
  process.removeAllListeners("warning").on("warning", ({ name, message }) => log.warn(`${name}: ${message}`));
}
