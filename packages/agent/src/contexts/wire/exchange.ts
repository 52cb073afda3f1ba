import { Notifier } from "@muster/base";
import { ProtocolError, RemoteError } from "./errors.ts";
import { chunkBytes, creditCostOf, type Frame, Kind } from "./frames.ts";
import { asMessage, asObject, parseJson } from "./validate.ts";

/** Where an exchange sends its frames. */
export interface FrameSink {
  sendFrame(kind: number, payload?: Buffer): void;
  /** Resolves when the connection can take more data. */
  waitForRoom(): Promise<void>;
}

type ExchangeResult = { readonly value: unknown } | { readonly error: unknown };

/** One request to a context, with the data that flows each way until the result arrives. */
export class Exchange {
  /** Rejects with RemoteError, or with ContextLost. */
  readonly result: Promise<unknown>;
  readonly #sink: FrameSink;
  readonly #windowBytes: number;
  readonly #inbox: Frame[] = [];
  readonly #arrived = new Notifier();
  readonly #credited = new Notifier();
  #settle!: (result: ExchangeResult) => void;
  #state: "open" | "cancelled" | "over" = "open";
  #sendCreditBytes: number;
  #receiveCreditBytes: number;

  constructor(sink: FrameSink, windowBytes: number) {
    this.#sink = sink;
    this.#windowBytes = this.#sendCreditBytes = this.#receiveCreditBytes = windowBytes;
    this.result = new Promise((resolve, reject) => {
      this.#settle = (result) => ("error" in result ? reject(result.error) : resolve(result.value));
    });
    this.result.catch(() => {});
  }

  /** Waits while the context is behind. Returns false if the context wants no more data; `result` then says why. */
  async send(data: Buffer): Promise<boolean> {
    for (let at = 0; at < data.length; at += chunkBytes) {
      while (this.#state === "open" && this.#sendCreditBytes <= 0) await this.#credited.wait();
      if (this.#state !== "open") break;
      const piece = data.subarray(at, at + chunkBytes);
      this.#sendCreditBytes -= creditCostOf(piece);
      this.#sink.sendFrame(Kind.data, piece);
      await this.#sink.waitForRoom();
    }
    return this.#state === "open";
  }

  endData(): void {
    if (this.#state === "open") this.#sink.sendFrame(Kind.end);
  }

  /** Sends a message that does not wait behind the data. */
  control(message: object): void {
    if (this.#state === "open") this.#sink.sendFrame(Kind.control, Buffer.from(JSON.stringify(message)));
  }

  /** Asks the context to stop the operation. The context still sends a result. */
  cancel(): void {
    if (this.#state !== "open") return;
    this.#state = "cancelled";
    this.#sink.sendFrame(Kind.cancel);
    this.#credited.notify();
  }

  /** Yields the data that comes before the result. The context waits while the caller is behind. */
  async *receive(signal?: AbortSignal): AsyncGenerator<Frame> {
    for (let consumedBytes = 0; ; ) {
      signal?.throwIfAborted();
      const frame = this.#inbox.shift();
      if (frame === undefined) {
        if (this.#state === "over") return;
        await this.#arrived.wait(signal);
        continue;
      }
      yield frame;
      consumedBytes += creditCostOf(frame.payload);
      if (consumedBytes < this.#windowBytes / 4 || this.#state === "over") continue;
      const amount = Buffer.alloc(4);
      amount.writeUInt32BE(consumedBytes);
      this.#receiveCreditBytes += consumedBytes;
      this.#sink.sendFrame(Kind.credit, amount);
      consumedBytes = 0;
    }
  }

  /** Takes a frame from the connection. Throws a ProtocolError if the frame breaks the protocol. */
  deliver(frame: Frame): void {
    const { kind, payload } = frame;
    if (kind === Kind.data || kind === Kind.stderr || kind === Kind.returned || kind === Kind.control) {
      if (this.#receiveCreditBytes <= 0) throw new ProtocolError("more data than it was asked for");
      this.#receiveCreditBytes -= creditCostOf(payload);
      this.#inbox.push(frame);
      this.#arrived.notify();
    } else if (kind === Kind.credit && payload.length === 4) {
      this.#sendCreditBytes += payload.readUInt32BE();
      this.#credited.notify();
    } else if (kind === Kind.result) {
      const { value, reason, errno, noPython } = asObject(parseJson(payload));
      this.finish(
        reason === undefined ? { value } : { error: new RemoteError(asMessage(reason), errno, noPython === true) },
      );
    } else {
      throw new ProtocolError("a frame of an unknown kind");
    }
  }

  finish(result: ExchangeResult): void {
    this.#state = "over";
    this.#settle(result);
    this.#arrived.notify();
    this.#credited.notify();
  }
}
