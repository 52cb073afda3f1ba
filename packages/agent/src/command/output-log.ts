import { appendFileSync, closeSync, openSync } from "node:fs";
import { describeError } from "@muster/base";
import { limits } from "@muster/protocol";

/** A run's `stdout` or `stderr` file. Past the limit, or on a full disk, it drops what it is given. */
export class OutputLog {
  truncated = false;
  /** How many bytes were within the limit, whether or not the disk took them. */
  bytes = 0;
  /** Why output could not be kept, if it could not. */
  failure: string | undefined;
  readonly #path: string;
  readonly #onOutput: () => void;
  #fd: number | undefined;

  constructor(path: string, onOutput: () => void) {
    this.#path = path;
    this.#onOutput = onOutput;
  }

  append(chunk: Buffer): void {
    if (this.truncated || chunk.length === 0) return;
    const kept = chunk.subarray(0, limits.runOutputBytes - this.bytes);
    this.truncated = kept.length < chunk.length;
    this.bytes += kept.length;
    try {
      this.#fd ??= openSync(this.#path, "a", 0o600);
      appendFileSync(this.#fd, kept);
    } catch (error) {
      this.#fail(error);
    }
    this.#onOutput();
  }

  close(): void {
    try {
      if (this.#fd !== undefined) closeSync(this.#fd);
    } catch (error) {
      // A network file system reports a failed write only now.
      this.#fail(error);
    }
  }

  #fail(error: unknown): void {
    this.truncated = true;
    this.failure = `the agent could not keep all the output: ${describeError(error)}`;
  }
}
