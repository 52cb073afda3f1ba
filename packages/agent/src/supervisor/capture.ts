import { spawn } from "node:child_process";
import { readSync } from "node:fs";
import { Socket } from "node:net";
import { childEnvironment } from "@muster/protocol";
import { OutputLog } from "../command/output-log.ts";

/** The most that a pipe can hold, unless root raised it. */
const maxPipeBytes = 1024 * 1024;
/** Output past the limit is read at no more than 50 MiB a second. */
const dropBurstBytes = 1024 * 1024;
const dropPauseMs = 20;

/**
 * Copies one of a command's pipes to a file. Past the limit, or on a full disk, it goes on reading and drops the rest.
 */
export class Capture {
  readonly log: OutputLog;
  /** Settles when every writer has closed the pipe. */
  readonly closed: Promise<unknown>;
  readonly #pipeFd: number;
  readonly #socket: Socket;
  #droppedBytes = 0;

  constructor(pipeFd: number, path: string, onOutput: () => void) {
    this.#pipeFd = pipeFd;
    this.log = new OutputLog(path, onOutput);
    this.#socket = new Socket({ fd: pipeFd, readable: true, writable: false });
    this.#socket.on("data", (chunk) => this.#keep(chunk)).on("error", () => {});
    this.closed = new Promise((resolve) => this.#socket.once("close", resolve));
  }

  /** Reads what is left in the pipe, and closes this end of it. */
  finish(): void {
    if (!this.#socket.destroyed && !this.#drain()) {
      // A daemon still holds the pipe, and would die of SIGPIPE if nobody read it. This `cat` exits when the daemon
      // does.
      const options = { detached: true, cwd: "/", env: childEnvironment() };
      const sink = spawn("cat", { ...options, stdio: [this.#pipeFd, "ignore", "ignore"] });
      sink.on("error", () => {}).unref();
    }
    this.#socket.destroy();
    this.log.close();
  }

  /** Returns true if every writer has closed the pipe. */
  #drain(): boolean {
    const buffer = Buffer.allocUnsafe(maxPipeBytes);
    try {
      const length = readSync(this.#pipeFd, buffer);
      this.#keep(buffer.subarray(0, length));
      return length === 0;
    } catch {
      // EAGAIN: the pipe is empty, and still open.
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
    if (this.log.truncated) this.#drop(chunk.length);
    else this.log.append(chunk);
  }
}
