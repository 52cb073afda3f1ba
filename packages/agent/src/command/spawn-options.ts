import type { JsonObject } from "@muster/base";

/** An Ansible module to run, as python/muster_context/runners.py takes it. */
export type ModuleCall = {
  readonly name: string;
  readonly style: "binary" | "new" | "json_args" | "want_json" | "old";
  readonly entry: string;
  /** The hashes of the module's bundles. Each names a file in `bundleDir`, on the agent's machine. */
  readonly bundles: readonly string[];
  readonly bundleDir: string;
} & (
  | { readonly args: JsonObject; readonly check: boolean; readonly diff: boolean }
  /** From a playbook: the arguments as Ansible encoded them. What the module prints is then the run's output. */
  | { readonly payload: { readonly params: string; readonly profile?: string | undefined } }
);

export interface SpawnOptions {
  readonly stdinBase64?: string | undefined;
  /** Instead: a scratch file to be the standard input. Its name is removed as the program starts. */
  readonly stdinPath?: string | undefined;
  /** Added to the run's environment. */
  readonly env?: Readonly<Record<string, string>> | undefined;
  /** A scratch file in which the program may leave the run's `returned.json`. */
  readonly returnPath?: string | undefined;
  /**
   * Runs this module instead of a program. `argv` is then the Python interpreter, or empty for the member's default.
   */
  readonly module?: ModuleCall | undefined;
}
