import { messageOf } from "@muster/base";
import { ContextLost, ProtocolError } from "./errors.ts";
import { Exchange } from "./exchange.ts";
import { FrameWriter } from "./frame-writer.ts";
import { encodeFrame, FrameDecoder, Kind } from "./frames.ts";
import type { HopProcess } from "./hop-process.ts";
import { asRemark } from "./validate.ts";
import { within } from "./waiting.ts";

const beatMs = 5000;
/** Counted in beats and not by the clock, so that an agent that was frozen does not blame the far side. */
const silentBeats = 4;
/** A few streams get a window wide enough to fill a long link. Many at once fill it together, in less memory. */
const wideStreams = 8;
const wideWindowBytes = 2 * 1024 * 1024;
const narrowWindowBytes = 128 * 1024;
/** Only a far side that goes on talking while it has stopped listening lets this much pile up. */
const maxBacklogBytes = 64 * 1024 * 1024;
/** How long to wait for a program's last words once its stdout has closed. */
const partingMs = 1000;
/** How long to wait for a context that was closed to exit. */
const exitMs = 5000;

const nothing = Buffer.alloc(0);

/** A conversation with the Python program in one context: any number of exchanges at once. */
export class ContextConnection {
  /** Settles when it has ended, for whatever reason. */
  readonly ended: Promise<ContextLost>;
  readonly #address: string;
  readonly #conduit: HopProcess;
  readonly #outbox: FrameWriter;
  readonly #exchanges = new Map<number, Exchange>();
  readonly #timer: NodeJS.Timeout;
  #onEnd!: (loss: ContextLost) => void;
  #loss: ContextLost | undefined;
  #lastId = 0;
  #beatsUnheard = 0;

  /** `first` is what came in one piece with the greeting. */
  constructor(address: string, conduit: HopProcess, first: Buffer) {
    this.#address = address;
    this.#conduit = conduit;
    this.#outbox = new FrameWriter(conduit);
    this.ended = new Promise((resolve) => {
      this.#onEnd = resolve;
    });
    this.#timer = setInterval(() => this.#beat(), beatMs).unref();
    this.#listen(first).then(
      (reason) => this.close(reason),
      (error) => (error instanceof ContextLost ? this.#end(error) : this.close(messageOf(error))),
    );
  }

  get pid(): number | undefined {
    return this.#conduit.pid;
  }

  /** `op` is a function of the Python package, as MODULE.FUNCTION. */
  start(op: string, args: object = {}, { wide } = { wide: this.#exchanges.size < wideStreams }): Exchange {
    do this.#lastId = (this.#lastId + 1) % 2 ** 32;
    while (this.#exchanges.has(this.#lastId));
    const streamId = this.#lastId;
    const windowBytes = wide ? wideWindowBytes : narrowWindowBytes;
    const post = (kind: number, payload?: Buffer): void => this.#post(kind, streamId, payload);
    const exchange = new Exchange({ post, hasRoom: () => this.#outbox.hasRoom() }, windowBytes);
    if (this.#loss) exchange.finish({ error: this.#loss });
    else this.#exchanges.set(streamId, exchange);
    post(Kind.open, Buffer.from(JSON.stringify({ ...args, op, windowBytes })));
    return exchange;
  }

  /** For what the far side does at once. If it does not answer in time, it is of no more use, and the link ends. */
  ask(op: string, args: object = {}, timeoutMs = 30_000): Promise<unknown> {
    return within(this.start(op, args).result, timeoutMs, () => this.close("it did not answer"));
  }

  /** Fails whatever is under way. The far side then stops its commands and clears up. */
  close(reason: string): ContextLost {
    return this.#end(new ContextLost(`lost the context (${this.#address}): ${reason}`));
  }

  /** After it has been closed, waits for the program at the other end. It never throws. */
  async exited(): Promise<void> {
    await within(this.#conduit.parting, exitMs, () => new Error("it is slow")).catch(() => {});
  }

  #end(loss: ContextLost): ContextLost {
    if (this.#loss) return this.#loss;
    this.#loss = loss;
    clearInterval(this.#timer);
    this.#outbox.close();
    this.#conduit.close();
    for (const exchange of this.#exchanges.values()) exchange.finish({ error: loss });
    this.#exchanges.clear();
    this.#onEnd(loss);
    return loss;
  }

  #post(kind: number, streamId: number, payload: Buffer = nothing): void {
    this.#outbox.add(encodeFrame({ kind, streamId, payload }));
    if (kind === Kind.credit && this.#outbox.bytes > maxBacklogBytes) this.close("it has stopped listening");
  }

  #beat(): void {
    if (this.#beatsUnheard++ >= silentBeats) this.close(`it was silent for ${(silentBeats * beatMs) / 1000} s`);
    else this.#post(Kind.heartbeat, 0);
  }

  /** Returns why the conduit ended. */
  async #listen(first: Buffer): Promise<string> {
    const decoder = new FrameDecoder();
    for (
      let chunk: Buffer | undefined = first;
      chunk && !this.#loss;
      chunk = (await this.#conduit.output.next()).value
    ) {
      this.#beatsUnheard = 0;
      for (const frame of decoder.take(chunk)) {
        if (frame.kind === Kind.heartbeat) continue;
        const exchange = this.#exchanges.get(frame.streamId);
        // A tunnel's last data can cross its result.
        if (exchange === undefined && frame.kind !== Kind.data && frame.kind !== Kind.credit) {
          throw new ProtocolError("an answer to nothing");
        }
        exchange?.deliver(frame);
        if (frame.kind === Kind.result) this.#exchanges.delete(frame.streamId);
      }
    }
    const closed = "the connection closed";
    const { stderr } = await within(this.#conduit.parting, partingMs, () => new Error(closed));
    const lastWords = asRemark(stderr.trimEnd().split("\n").at(-1)).slice(-200).toWellFormed();
    return lastWords === "" ? closed : `${closed}: ${lastWords}`;
  }
}
