import type { Exit } from "../command/exit.ts";
import type { Command } from "../supervisor/messages.ts";

/** What a host needs to know of the run that it serves. */
export interface HostedRun {
  /** The run's folder in the journal, where `stdout` and `stderr` go. */
  readonly dir: string;
  /** `cwd` and `env` come from the job. An empty `cwd` means the home folder, or `/` if the user cannot enter that. */
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  readonly signal: AbortSignal;
  /** Called when `stdout` or `stderr` has grown. */
  onOutput(): void;
  /** Runs a command on the agent's machine under its supervisor, so that it outlives the agent. */
  supervise(command: Omit<Command, "elapsedMs" | "timeoutMs">): Promise<Exit>;
}
