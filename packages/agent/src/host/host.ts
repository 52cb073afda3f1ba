import type { FileSystem } from "@muster/transfer";
import type { Exit } from "../command/exit.ts";
import type { SpawnOptions } from "../command/spawn-options.ts";

/**
 * The machine on which one run happens: the agent's own, or a context. Functions touch a machine only through this
 * interface. `~` is the home folder, relative paths start from the run's working folder, and every operation stops when
 * the run is stopped.
 */
export interface Host extends FileSystem {
  /** Runs a program to its end, with the run's folder and environment. What it writes is the run's output. */
  spawn(argv: readonly string[], options?: SpawnOptions): Promise<Exit>;
  /** A path for a private file that is removed with the run. */
  scratch(name: string): Promise<string>;
}
