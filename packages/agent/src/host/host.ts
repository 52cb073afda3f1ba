import type { FileSystem } from "@muster/transfer";
import type { Exit } from "../command/exit.ts";
import type { SpawnOptions } from "../command/spawn-options.ts";

/**
 * The place where one run happens: the agent's own machine, or a context. Functions touch a machine
 * through this alone. `~` is the home folder, relative paths start from the run's working folder, and
 * everything stops when the run is stopped.
 */
export interface Host extends FileSystem {
  /** Runs a program to its end, with the run's folder and environment. What it writes is the run's output. */
  spawn(argv: readonly string[], options?: SpawnOptions): Promise<Exit>;
  /** A path for a private file that is removed with the run. */
  scratch(name: string): Promise<string>;
}
