import { messageOf } from "@muster/base";
import { ContextLost, ProtocolError } from "./errors.ts";
import { Exchange } from "./exchange.ts";
import { FrameWriter } from "./frame-writer.ts";
import { encodeFrame, FrameDecoder, Kind } from "./frames.ts";
import type { HopProcess } from "./hop-process.ts";
import { asMessage } from "./validate.ts";
import { within } from "./waiting.ts";

const heartbeatMs = 5000;
/** Silence is counted in heartbeats, not by the clock, so that an agent that was frozen does not blame the context. */
const maxMissedHeartbeats = 4;
/**
 * The first few streams get a window wide enough to fill a high-latency link. Further streams get a narrow window,
 * which saves memory, as together they fill the link anyway.
 */
const maxWideStreams = 8;
const wideWindowBytes = 2 * 1024 * 1024;
const narrowWindowBytes = 128 * 1024;
/** This much piles up only if the context keeps sending but has stopped reading. */
const maxBacklogBytes = 64 * 1024 * 1024;
/** How long to wait for the end of the process's stderr once its stdout has closed. */
const stderrWaitMs = 1000;
/** How long to wait for a context that was closed to exit. */
const exitWaitMs = 5000;

const noPayload = Buffer.alloc(0);

/** The connection to the Python program in one context. It carries any number of exchanges at once. */
export class ContextConnection {
  /** Resolves when the connection has ended, for whatever reason. */
  readonly ended: Promise<ContextLost>;
  readonly #address: string;
  readonly #hopProcess: HopProcess;
  readonly #writer: FrameWriter;
  readonly #exchanges = new Map<number, Exchange>();
  readonly #timer: NodeJS.Timeout;
  #onEnd!: (loss: ContextLost) => void;
  #loss: ContextLost | undefined;
  #lastId = 0;
  #missedHeartbeats = 0;

  /** `initialBytes` is whatever followed the greeting in the chunk that held the greeting. */
  constructor(address: string, hopProcess: HopProcess, initialBytes: Buffer) {
    this.#address = address;
    this.#hopProcess = hopProcess;
    this.#writer = new FrameWriter(hopProcess);
    this.ended = new Promise((resolve) => {
      this.#onEnd = resolve;
    });
    this.#timer = setInterval(() => this.#heartbeat(), heartbeatMs).unref();
    this.#readFrames(initialBytes).then(
      (reason) => this.close(reason),
      (error) => (error instanceof ContextLost ? this.#end(error) : this.close(messageOf(error))),
    );
  }

  get pid(): number | undefined {
    return this.#hopProcess.pid;
  }

  /** `op` is a function of the Python package, as MODULE.FUNCTION. */
  start(op: string, args: object = {}, { wide } = { wide: this.#exchanges.size < maxWideStreams }): Exchange {
    do this.#lastId = (this.#lastId + 1) % 2 ** 32;
    while (this.#exchanges.has(this.#lastId));
    const streamId = this.#lastId;
    const windowBytes = wide ? wideWindowBytes : narrowWindowBytes;
    const sendFrame = (kind: number, payload?: Buffer): void => this.#sendFrame(kind, streamId, payload);
    const exchange = new Exchange({ sendFrame, waitForRoom: () => this.#writer.waitForRoom() }, windowBytes);
    if (this.#loss) exchange.finish({ error: this.#loss });
    else this.#exchanges.set(streamId, exchange);
    sendFrame(Kind.open, Buffer.from(JSON.stringify({ ...args, op, windowBytes })));
    return exchange;
  }

  /**
   * For operations that take no time. A context that does not answer in time is of no use, so the connection is closed.
   */
  call(op: string, args: object = {}, timeoutMs = 30_000): Promise<unknown> {
    return within(this.start(op, args).result, timeoutMs, () => this.close("it did not answer"));
  }

  /** Fails every exchange that is under way. The context then stops its commands and cleans up. */
  close(reason: string): ContextLost {
    return this.#end(new ContextLost(`lost the context (${this.#address}): ${reason}`));
  }

  /** After `close`, waits a while for the hop's process to exit. Never throws. */
  async exited(): Promise<void> {
    await within(this.#hopProcess.exit, exitWaitMs, () => new Error("it is slow")).catch(() => {});
  }

  #end(loss: ContextLost): ContextLost {
    if (this.#loss) return this.#loss;
    this.#loss = loss;
    clearInterval(this.#timer);
    this.#writer.close();
    this.#hopProcess.close();
    for (const exchange of this.#exchanges.values()) exchange.finish({ error: loss });
    this.#exchanges.clear();
    this.#onEnd(loss);
    return loss;
  }

  #sendFrame(kind: number, streamId: number, payload: Buffer = noPayload): void {
    this.#writer.add(encodeFrame({ kind, streamId, payload }));
    if (kind === Kind.credit && this.#writer.queuedBytes > maxBacklogBytes) this.close("it has stopped listening");
  }

  #heartbeat(): void {
    if (this.#missedHeartbeats++ >= maxMissedHeartbeats)
      this.close(`it was silent for ${(maxMissedHeartbeats * heartbeatMs) / 1000} s`);
    else this.#sendFrame(Kind.heartbeat, 0);
  }

  /** Reads until the process's stdout ends, and returns the reason. */
  async #readFrames(initialBytes: Buffer): Promise<string> {
    const decoder = new FrameDecoder();
    for (
      let chunk: Buffer | undefined = initialBytes;
      chunk && !this.#loss;
      chunk = (await this.#hopProcess.output.next()).value
    ) {
      this.#missedHeartbeats = 0;
      for (const frame of decoder.decode(chunk)) {
        if (frame.kind === Kind.heartbeat) continue;
        const exchange = this.#exchanges.get(frame.streamId);
        // A relayed hop's last data or credit can arrive after its result.
        if (exchange === undefined && frame.kind !== Kind.data && frame.kind !== Kind.credit) {
          throw new ProtocolError("an answer to nothing");
        }
        exchange?.deliver(frame);
        if (frame.kind === Kind.result) this.#exchanges.delete(frame.streamId);
      }
    }
    const closed = "the connection closed";
    const { stderr } = await within(this.#hopProcess.exit, stderrWaitMs, () => new Error(closed));
    const lastLine = asMessage(stderr.trimEnd().split("\n").at(-1)).slice(-200).toWellFormed();
    return lastLine === "" ? closed : `${closed}: ${lastLine}`;
  }
}
