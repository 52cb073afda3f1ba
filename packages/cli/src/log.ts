import { destination, type Logger, pino, stdTimeFunctions } from "pino";

/** JSON lines, to standard error or to a file, which is begun afresh. */
export function createLogger(level: string, path?: string): Logger {
  // A full disk or a closed pipe costs log lines, and neither the process nor its memory.
  const stream = destination({ dest: path ?? 2, sync: true, append: false, mode: 0o600, maxLength: 1024 * 1024 });
  stream.on("error", () => {});
  return pino(
    { level, timestamp: stdTimeFunctions.isoTime, formatters: { level: (label) => ({ level: label }) } },
    stream,
  );
}
