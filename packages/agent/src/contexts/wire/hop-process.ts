/** How the program that leads to a context ended. */
export interface HopProcessExit {
  /** Why it never started, if it did not. */
  readonly unstarted?: { readonly code: string | undefined; readonly reason: string };
  readonly code?: number | undefined;
  /** The last of what it wrote there. */
  readonly stderr: string;
}

/** The stdin and stdout of a program such as ssh, on the agent's machine or in another context. */
export interface HopProcess {
  /** Set if the program is on this machine. */
  readonly pid?: number | undefined;
  /** Ends, and never throws, when the program or the way to it does. */
  readonly output: AsyncIterator<Buffer>;
  /** Rejects if the way to the program broke. */
  readonly parting: Promise<HopProcessExit>;
  /** Settles when there is room for more. One call at a time. It never throws. */
  write(data: Buffer): Promise<void>;
  /** Closes the program's stdin, and ends it if it does not take the hint. */
  close(): void;
}
