/** What keeps an installed agent running: systemd, or the launcher's loop. Each method says what it did. */
export interface Service {
  /** Throws if something else would be in the way. Changes nothing. */
  check(): Promise<void>;
  /** Has the agent run now, and after a reboot if it can. With `restart`, one that is running starts again. */
  start(restart: boolean): Promise<string[]>;
  /** Called if the agent did not come online. Brings back whatever ran before `start`. */
  revert(): Promise<string[]>;
  /** Stops the agent for good. Its commands go on. */
  remove(): Promise<string[]>;
  /** Whether it already runs an agent that was set up by hand, whose place the installation takes. */
  readonly replacesAgent: boolean;
  /** Where to read the agent's log. */
  readonly log: string;
}
