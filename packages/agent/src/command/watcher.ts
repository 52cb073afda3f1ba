/** How a run follows its command: where the output goes, how to stop the command, and whom to tell of output. */
export interface CommandWatcher {
  readonly dir: string;
  /** Aborts to have the command stopped. */
  readonly signal: AbortSignal;
  onOutput(): void;
}
