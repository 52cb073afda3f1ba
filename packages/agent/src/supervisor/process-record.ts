import { closeSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { excerpt } from "@muster/base";
import type { Exit } from "../command/exit.ts";
import type { ProcessId } from "./process-table.ts";

// These files in a run's folder are all that an agent and a supervisor of different releases share:
//
//   process.json     the ProcessRecord. The agent creates it, and from then on only the supervisor writes it.
//   stdout, stderr   appended to by the supervisor
//   returned.json    from a module, before its exit is recorded: its `value`, its `error`, or both
//   stop             created by the agent, which then sends the supervisor SIGUSR2
//   abandoned        created by an agent that has stopped waiting for `claimed`. It keeps the command from
//                    starting, but unlike `stop` does nothing to one that has started.
//
// When these files cannot be written, the two use control-socket.ts instead.

export type StreamName = "stdout" | "stderr";

export interface ProcessRecord {
  readonly supervisor: ProcessId;
  /** See `markerVariable`. */
  readonly marker: string;
  /** The name of the supervisor's control socket. The first release had none. */
  readonly socket?: string | undefined;
  /**
   * The supervisor sets this first, then looks for the files `stop` and `abandoned`, and only then starts the command.
   */
  readonly claimed?: boolean;
  readonly process?: ProcessId | undefined;
  readonly exit?: Exit;
}

/** The file has this size from the start and is rewritten in place, so an exit can be recorded on a full disk. */
const recordBytes = 2048;

export const stopPathOf = (dir: string): string => join(dir, "stop");
export const abandonedPathOf = (dir: string): string => join(dir, "abandoned");

export const neverStarted: Exit = {
  reason: "interrupted",
  error: "interrupted: the agent stopped before the command started, and it did not run",
};

export function writeRecord(dir: string, record: ProcessRecord, flags: "wx" | "r+" = "r+"): void {
  const bytes = Buffer.alloc(recordBytes, " ");
  bytes.write(encodeToFit(record));
  const fd = openSync(join(dir, "process.json"), flags, 0o600);
  try {
    writeFileSync(fd, bytes);
  } finally {
    closeSync(fd);
  }
}

/**
 * Shortens a long error, since a record that was cut off could not be parsed. JSON takes six bytes for some characters.
 */
function encodeToFit(record: ProcessRecord): string {
  const text = JSON.stringify(record);
  const error = record.exit?.error;
  if (!error || Buffer.byteLength(text) <= recordBytes) return text;
  return JSON.stringify({ ...record, exit: { ...record.exit, error: excerpt(error, 200) } });
}

/** Returns undefined if the run has no command, or if the record was read in the middle of a write. */
export function readRecord(dir: string): ProcessRecord | undefined {
  try {
    return JSON.parse(readFileSync(join(dir, "process.json"), "utf8"));
  } catch {
    return undefined;
  }
}
