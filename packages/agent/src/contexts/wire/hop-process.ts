/** How a HopProcess ended. */
export interface HopProcessExit {
  /** Set if the program could not be started. */
  readonly startError?: { readonly code: string | undefined; readonly reason: string };
  readonly code?: number | undefined;
  /** The end of the program's stderr. */
  readonly stderr: string;
}

/**
 * The program that makes a hop, such as ssh or `docker exec`. It runs on the agent's machine or in another context, and
 * its stdin and stdout lead to the Python program at the end of the hop.
 */
export interface HopProcess {
  /** Set if the program is on this machine. */
  readonly pid?: number | undefined;
  /** The program's stdout. It ends when the program exits or the connection to the program breaks, and never throws. */
  readonly output: AsyncIterator<Buffer>;
  /** Rejects if the program runs in a context and the connection to that context breaks. */
  readonly exit: Promise<HopProcessExit>;
  /** Resolves when the program can take more. Wait for one call before making the next. Never throws. */
  write(data: Buffer): Promise<void>;
  /** Closes the program's stdin, and kills the program if it does not then exit. */
  close(): void;
}
