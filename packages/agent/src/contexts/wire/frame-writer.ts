import type { HopProcess } from "./hop-process.ts";

/** Senders of data wait while more than this is queued, so that a request never waits behind much data. */
const highWaterBytes = 256 * 1024;

/** Queues frames for a hop's process. The frames that are added during one write go together in the next. */
export class FrameWriter {
  queuedBytes = 0;
  readonly #hopProcess: HopProcess;
  #frames: Buffer[] = [];
  #waiting: (() => void)[] = [];
  #state: "idle" | "writing" | "closed" = "idle";

  constructor(hopProcess: HopProcess) {
    this.#hopProcess = hopProcess;
  }

  add(frame: Buffer): void {
    if (this.#state === "closed") return;
    this.#frames.push(frame);
    this.queuedBytes += frame.length;
    if (this.#state === "idle") void this.#flush();
  }

  async waitForRoom(): Promise<void> {
    if (this.queuedBytes > highWaterBytes) await new Promise<void>((resolve) => this.#waiting.push(resolve));
  }

  close(): void {
    this.#state = "closed";
    this.#take();
  }

  async #flush(): Promise<void> {
    this.#state = "writing";

    while (this.#frames.length > 0) await this.#hopProcess.write(Buffer.concat(this.#take()));
    if (this.#state === "writing") this.#state = "idle";
  }

  #take(): Buffer[] {
    const frames = this.#frames;
    for (const wake of this.#waiting) wake();
    [this.#frames, this.#waiting, this.queuedBytes] = [[], [], 0];
    return frames;
  }
}
