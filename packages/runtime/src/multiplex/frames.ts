/** How many bytes of one call's responses may be sent and not yet read. This is all that a stalled watcher holds. */
export const callWindowBytes = 128 * 1024;

/** Gathers the frames that one turn of the event loop makes, and sends them as one message. */
export class FrameBatcher<Frame> {
  readonly #send: (frames: Frame[]) => void;
  #frames: Frame[] = [];

  constructor(send: (frames: Frame[]) => void) {
    this.#send = send;
  }

  add(frame: Frame): void {
    if (this.#frames.push(frame) === 1) setImmediate(() => this.flush());
  }

  flush(): void {
    const frames = this.#frames;
    this.#frames = [];
    if (frames.length > 0) this.#send(frames);
  }
}
