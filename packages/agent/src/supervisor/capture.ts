import { spawn } from "node:child_process";
import { appendFileSync, closeSync, openSync, readSync } from "node:fs";
import { Socket } from "node:net";
import { limits, reasonOf } from "@muster/protocol";

/** The most that a pipe can hold, unless root raised it. */
const largestPipeBytes = 1024 * 1024;
/** Output past the limit is read at no more than 50 MiB a second. */
const dropBurstBytes = 1024 * 1024;
const dropPauseMs = 20;

/** Copies one of a command's pipes to a file. Past the limit, or on a full disk, it goes on reading and drops the rest. */
export class Capture {
  truncated = false;
  /** Why output could not be kept, if it could not. */
  failure: string | undefined;
  /** Settles when every writer has closed the pipe. */
  readonly closed: Promise<unknown>;
  readonly #pipeFd: number;
  readonly #socket: Socket;
  readonly #path: string;
  readonly #onOutput: () => void;
  #fileFd: number | undefined;
  #bytes = 0;
  #droppedBytes = 0;

  constructor(pipeFd: number, path: string, onOutput: () => void) {
    this.#pipeFd = pipeFd;
    this.#path = path;
    this.#onOutput = onOutput;
    this.#socket = new Socket({ fd: pipeFd, readable: true, writable: false });
    this.#socket.on("data", (chunk) => this.#keep(chunk)).on("error", () => {});
    this.closed = new Promise((resolve) => this.#socket.once("close", resolve));
  }

  /** Takes what is in the pipe now, and lets go of it. */
  finish(): void {
    if (!this.#socket.destroyed && !this.#drain()) {
      // A daemon holds the pipe, and would die of SIGPIPE if nobody read it. This reader goes when the daemon does.
      const sink = spawn("cat", { stdio: [this.#pipeFd, "ignore", "ignore"], detached: true, cwd: "/" });
      sink.on("error", () => {}).unref();
    }
    this.#socket.destroy();
    if (this.#fileFd !== undefined) closeSync(this.#fileFd);
  }

  /** Returns whether it came to the end of the pipe. */
  #drain(): boolean {
    const buffer = Buffer.allocUnsafe(largestPipeBytes);
    try {
      const length = readSync(this.#pipeFd, buffer);
      this.#keep(buffer.subarray(0, length));
      return length === 0;
    } catch {
      // EAGAIN: it is empty, and still open.
      return false;
    }
  }

  /** Dropping at full speed would let one `yes` take two cores from the machine's real work. */
  #drop(bytes: number): void {
    this.#droppedBytes += bytes;
    if (this.#droppedBytes < dropBurstBytes) return;
    this.#droppedBytes = 0;
    this.#socket.pause();
    setTimeout(() => this.#socket.resume(), dropPauseMs);
  }

  #keep(chunk: Buffer): void {
    if (this.truncated) this.#drop(chunk.length);
    if (this.truncated || chunk.length === 0) return;
    const kept = chunk.subarray(0, limits.runOutputBytes - this.#bytes);
    this.truncated = kept.length < chunk.length;
    this.#bytes += kept.length;
    try {
      this.#fileFd ??= openSync(this.#path, "a", 0o600);
      appendFileSync(this.#fileFd, kept);
    } catch (error) {
      this.truncated = true;
      this.failure = `the agent could not keep all the output: ${reasonOf(error)}`;
    }
    this.#onOutput();
  }
}
