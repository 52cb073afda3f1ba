import { join } from "node:path";

/** How a command ended. */
export interface Exit {
  /** 128 + N stands for signal N. Absent if it could not start. */
  readonly code?: number | undefined;
  /** Set if it was stopped, and all its processes are gone. */
  readonly stopped?: "timeout" | "request" | undefined;
  /** What went wrong, beyond what the code says. */
  readonly error?: string | undefined;
  readonly truncated?: boolean | undefined;
  /** The sizes of `stdout` and `stderr` together, which a restore or a loss of power can leave shorter. */
  readonly outputBytes?: number | undefined;
  /** The same for `returned.json`. Absent if the command left none. */
  readonly returnedBytes?: number | undefined;
  /** From the start of the run. */
  readonly durationMs?: number | undefined;
}

/** Where a module's `value` and `error` are kept, in the run's folder. */
export const returnedPathOf = (dir: string): string => join(dir, "returned.json");
