import { formatBytes, Notifier } from "@muster/base";
import { invalid, limits, type TunnelEnd, type TunnelFrame, type TunnelFrameInit } from "@muster/protocol";

/** Consumed bytes are acknowledged this late, unless there are many. So a keystroke costs one message each way. */
const ackDelayMs = 100;

export const payloadOf = (frame: TunnelFrameInit): Buffer | undefined => frame.data ?? frame.stderr;

/** The offset that follows a frame. */
export const endOffsetOf = (frame: TunnelFrameInit): number => (frame.offset ?? 0) + (payloadOf(frame)?.length ?? 0);

/**
 * One end of a tunnel: the caller's or the agent's. It keeps what it has sent until the other end has consumed it, and
 * drops what it has had before. So the link between the two may break and be replaced at any moment, and nothing on the
 * way needs to remember a byte.
 */
export class Endpoint {
  readonly #windowBytes: number;
  #link: ((frame: TunnelFrameInit) => void) | undefined;
  #isClosed = false;

  readonly #unacknowledged: TunnelFrameInit[] = [];
  /** `eof` and `end`. Nothing acknowledges them, so every link gets them. */
  readonly #lastFrames: TunnelFrameInit[] = [];
  readonly #waitingWriters: (() => void)[] = [];
  #sentBytes = 0;
  #acknowledgedBytes = 0;

  readonly #inbox: TunnelFrame[] = [];
  readonly #arrived = new Notifier();
  #hasEof = false;
  #receivedBytes = 0;
  #consumedBytes = 0;
  #announcedBytes = 0;
  #ackTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(windowBytes: number) {
    this.#windowBytes = windowBytes;
  }

  /** Takes a new link, and sends on it all that the other end may lack. */
  attach(link: (frame: TunnelFrameInit) => void): void {
    this.#link = link;
    if (this.#consumedBytes > 0) this.#acknowledge();
    for (const frame of [...this.#unacknowledged, ...this.#lastFrames]) link(frame);
  }

  detach(): void {
    this.#link = undefined;
  }

  /**
   * Waits while the window is full, and discards the data once the endpoint is closed. It keeps `data`, which must not
   * change afterwards.
   */
  async write(data: Buffer, stream: "data" | "stderr" = "data"): Promise<void> {
    for (let rest = data; rest.length > 0 && !this.#isClosed; ) {
      const roomBytes = this.#windowBytes - (this.#sentBytes - this.#acknowledgedBytes);
      if (roomBytes === 0 || this.#unacknowledged.length === limits.tunnelWindowFrames) {
        await new Promise<void>((resolve) => this.#waitingWriters.push(resolve));
        continue;
      }
      const piece = rest.subarray(0, Math.min(roomBytes, limits.chunkBytes));
      const frame = { offset: this.#sentBytes, [stream]: piece };
      rest = rest.subarray(piece.length);
      this.#sentBytes += piece.length;
      this.#unacknowledged.push(frame);
      this.#link?.(frame);
    }
  }

  /** Call it once the writes have returned. */
  writeLast(content: { readonly eof: true } | { readonly end: TunnelEnd }): void {
    const frame = { offset: this.#sentBytes, ...content };
    this.#lastFrames.push(frame);
    this.#link?.(frame);
  }

  /** Takes the data, `eof` or `ack` in a frame of the other end's. Throws if that end has broken the rules. */
  accept(frame: TunnelFrame): void {
    if (frame.ack !== undefined) this.#release(frame.ack);
    const isNew = frame.eof ? !this.#hasEof : payloadOf(frame)?.length && endOffsetOf(frame) > this.#receivedBytes;
    if (!isNew || this.#isClosed) return;
    if (this.#hasEof) throw invalid("a frame has data after the end of the data");
    if (frame.offset !== this.#receivedBytes) {
      throw invalid(`a frame has the offset ${frame.offset}, where ${this.#receivedBytes} is next`);
    }
    if (
      endOffsetOf(frame) - this.#consumedBytes > this.#windowBytes ||
      this.#inbox.length > limits.tunnelWindowFrames
    ) {
      const window = `${formatBytes(this.#windowBytes)} or ${limits.tunnelWindowFrames} frames`;
      throw invalid(`more than the window of ${window} was sent without an acknowledgement`);
    }
    this.#hasEof = frame.eof === true;
    this.#receivedBytes = endOffsetOf(frame);
    this.#inbox.push(frame);
    this.#arrived.notify();
  }

  /**
   * The other end's data and its `eof`, each once and in order. A frame counts as consumed when the loop asks for the
   * next. The loop ends once the endpoint is closed and all that had arrived is consumed.
   */
  async *receive(): AsyncGenerator<TunnelFrame> {
    while (this.#inbox.length > 0 || !this.#isClosed) {
      const frame = this.#inbox.shift();
      if (frame === undefined) {
        await this.#arrived.wait();
        continue;
      }
      yield frame;
      this.#consumedBytes = endOffsetOf(frame);
      if (this.#consumedBytes - this.#announcedBytes >= this.#windowBytes / 8) this.#acknowledge();
      else if (this.#link) this.#ackTimer ??= setTimeout(() => this.#acknowledge(), ackDelayMs);
    }
  }

  close(): void {
    this.#isClosed = true;
    this.detach();
    clearTimeout(this.#ackTimer);
    this.#release(this.#sentBytes);
    this.#arrived.notify();
  }

  #acknowledge(): void {
    clearTimeout(this.#ackTimer);
    this.#ackTimer = undefined;
    this.#announcedBytes = this.#consumedBytes;
    this.#link?.({ ack: this.#consumedBytes });
  }

  #release(ack: number): void {
    if (ack > this.#sentBytes) throw invalid(`a frame acknowledges ${ack} bytes, where ${this.#sentBytes} were sent`);
    const firstKept = this.#unacknowledged.findIndex((frame) => endOffsetOf(frame) > ack);
    this.#unacknowledged.splice(0, firstKept < 0 ? this.#unacknowledged.length : firstKept);
    this.#acknowledgedBytes = Math.max(this.#acknowledgedBytes, ack);
    for (const wake of this.#waitingWriters.splice(0)) wake();
  }
}
