import type { TerminalSize, TunnelSignal } from "@muster/protocol";

/** Where a destination's output goes. */
export interface Output {
  /** Waits while the caller is behind. */
  write(data: Buffer, stream?: "data" | "stderr"): Promise<void>;
  eof(): void;
}

/** What a tunnel leads to: a process or a TCP connection. It stops when the signal that it was opened with aborts. */
export interface Destination {
  /**
   * Passes on all the output, and returns the exit code if there is one. Throws if the destination was interrupted. After
   * a stop, it settles once the processes are gone.
   */
  run(output: Output): Promise<number | undefined>;
  /** Waits while the destination is behind. Input that it no longer takes is discarded. */
  write(data: Buffer): Promise<void>;
  endInput(): void;
  resize?(size: TerminalSize): void;
  signal?(signal: TunnelSignal): void;
}

/** A process to start, on the agent's machine or in a context. */
export interface Command {
  readonly argv: readonly string[];
  /** As the caller gave it. */
  readonly cwd: string;
  /** Added to the usual environment. */
  readonly env: Readonly<Record<string, string>>;
  /** See `markerVariable`. */
  readonly marker: string;
  /** Absent for a process on pipes. */
  readonly terminal: TerminalSize | undefined;
}

/** A connection to make. */
export interface Target {
  /** To be tried in turn. */
  readonly hosts: readonly string[];
  readonly port: number;
  readonly timeoutMs: number;
}
