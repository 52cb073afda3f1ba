import type { Exit } from "../command/exit.ts";
import type { Command } from "../supervisor/messages.ts";

/** What a host needs to know of the run that it serves. */
export interface HostedRun {
  /** The run's folder in the journal, where `stdout` and `stderr` go. */
  readonly dir: string;
  /** As the job gave them. An empty `cwd` is the home folder, or `/` for a user that cannot enter one. */
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  readonly signal: AbortSignal;
  /** There is more in `stdout` or `stderr`. */
  onOutput(): void;
  /** Runs a command on the agent's machine under its supervisor, so that it outlives the agent. */
  supervise(command: Omit<Command, "elapsedMs" | "timeoutMs">): Promise<Exit>;
}
