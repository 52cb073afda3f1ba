import type { JsonObject } from "@muster/base";
import type { FileSystem } from "@muster/transfer";
import type { Exit } from "../supervisor/process-record.ts";

/** An Ansible module to run, as python/muster_context/runners.py takes it. */
export type ModuleCall = {
  readonly name: string;
  readonly style: "binary" | "new" | "json_args" | "want_json" | "old";
  readonly entry: string;
  /** By hash. Each is a file of that name in `bundleDir`, on the agent's machine. */
  readonly bundles: readonly string[];
  readonly bundleDir: string;
} & (
  | { readonly args: JsonObject; readonly check: boolean; readonly diff: boolean }
  /** From a playbook: the arguments as Ansible encoded them. What the module prints is then the run's output. */
  | { readonly payload: { readonly params: string; readonly profile?: string | undefined } }
);

export interface SpawnOptions {
  readonly stdinBase64?: string | undefined;
  /** A scratch file in which the program may leave the run's `returned.json`. */
  readonly returnPath?: string | undefined;
  /** Run this, and not a program. `argv` is then the Python for it, or empty for the member's own. */
  readonly module?: ModuleCall | undefined;
}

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
