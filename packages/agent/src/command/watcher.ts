/** The run that a command belongs to. */
export interface CommandWatcher {
  readonly dir: string;
  /** Aborts to have the command stopped. */
  readonly signal: AbortSignal;
  onOutput(): void;
}
