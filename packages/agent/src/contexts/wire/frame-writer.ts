import { setImmediate as nextTurn } from "node:timers/promises";
import type { HopProcess } from "./hop-process.ts";

/** Senders of data wait above this, so that a request never queues behind much of it. */
const roomBytes = 256 * 1024;

/** The frames on their way into a conduit. Whatever piles up during one write goes in the next. */
export class FrameWriter {
  bytes = 0;
  readonly #conduit: HopProcess;
  #frames: Buffer[] = [];
  #waiting: (() => void)[] = [];
  #state: "idle" | "writing" | "closed" = "idle";

  constructor(conduit: HopProcess) {
    this.#conduit = conduit;
  }

  add(frame: Buffer): void {
    if (this.#state === "closed") return;
    this.#frames.push(frame);
    this.bytes += frame.length;
    if (this.#state === "idle") void this.#flush();
  }

  async hasRoom(): Promise<void> {
    if (this.bytes > roomBytes) await new Promise<void>((resolve) => this.#waiting.push(resolve));
  }

  close(): void {
    this.#state = "closed";
    this.#take();
  }

  async #flush(): Promise<void> {
    this.#state = "writing";
    await nextTurn();
    while (this.#frames.length > 0) await this.#conduit.write(Buffer.concat(this.#take()));
    if (this.#state === "writing") this.#state = "idle";
  }

  #take(): Buffer[] {
    const frames = this.#frames;
    for (const wake of this.#waiting) wake();
    [this.#frames, this.#waiting, this.bytes] = [[], [], 0];
    return frames;
  }
}
