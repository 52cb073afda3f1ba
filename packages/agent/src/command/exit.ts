import { join } from "node:path";
import type { Reason } from "@muster/protocol";

/** How a command ended. */
export interface Exit {
  /** 128 + N means that signal N killed the command. Absent if the command could not start. */
  readonly code?: number | undefined;
  /** Set if the command was stopped, and all its processes are gone. */
  readonly stopped?: "timeout" | "request" | undefined;
  /** What went wrong, beyond what the code says. */
  readonly error?: string | undefined;
  /** Goes with `error`, unless the exit code is the reason. A supervisor of the first release records none. */
  readonly reason?: Reason | undefined;
  readonly truncated?: boolean | undefined;
  /** The size of `stdout` and `stderr` together. It shows if a restore or a loss of power has shortened those files. */
  readonly outputBytes?: number | undefined;
  /** The size of `returned.json`, for the same reason. Absent if the command wrote no such file. */
  readonly returnedBytes?: number | undefined;
  /** From the start of the run. */
  readonly durationMs?: number | undefined;
}

/** Where a module's `value` and `error` are kept, in the run's folder. */
export const returnedPathOf = (dir: string): string => join(dir, "returned.json");
