import { Notifier } from "@muster/base";
import { ProtocolError, RemoteError } from "./errors.ts";
import { chunkBytes, costOf, type Frame, Kind } from "./frames.ts";
import { asObject, asRemark, parseJson } from "./validate.ts";

/** What an exchange needs of its link. */
export interface FrameSink {
  post(kind: number, payload?: Buffer): void;
  /** Settles when the link can take more. */
  hasRoom(): Promise<void>;
}

type Ending = { readonly value: unknown } | { readonly error: unknown };

/** One request to the far side, with the data that flows each way until its result. */
export class Exchange {
  /** Rejects with RemoteError, or with ContextLost. */
  readonly result: Promise<unknown>;
  readonly #outlet: FrameSink;
  readonly #windowBytes: number;
  readonly #inbox: Frame[] = [];
  readonly #arrived = new Notifier();
  readonly #credited = new Notifier();
  #settle!: (ending: Ending) => void;
  #state: "open" | "cancelled" | "over" = "open";
  #ourCreditBytes: number;
  #theirCreditBytes: number;

  constructor(outlet: FrameSink, windowBytes: number) {
    this.#outlet = outlet;
    this.#windowBytes = this.#ourCreditBytes = this.#theirCreditBytes = windowBytes;
    this.result = new Promise((resolve, reject) => {
      this.#settle = (ending) => ("error" in ending ? reject(ending.error) : resolve(ending.value));
    });
    this.result.catch(() => {});
  }

  /** Waits while the far side is behind. False if it wants no more, and then `result` says why. */
  async send(data: Buffer): Promise<boolean> {
    for (let at = 0; at < data.length; at += chunkBytes) {
      while (this.#state === "open" && this.#ourCreditBytes <= 0) await this.#credited.wait();
      if (this.#state !== "open") break;
      const piece = data.subarray(at, at + chunkBytes);
      this.#ourCreditBytes -= costOf(piece);
      this.#outlet.post(Kind.data, piece);
      await this.#outlet.hasRoom();
    }
    return this.#state === "open";
  }

  endData(): void {
    if (this.#state === "open") this.#outlet.post(Kind.end);
  }

  /** Asks the far side to stop. It still sends a result. */
  cancel(): void {
    if (this.#state !== "open") return;
    this.#state = "cancelled";
    this.#outlet.post(Kind.cancel);
    this.#credited.notify();
  }

  /** The data that comes before the result. The far side waits while the caller is behind. */
  async *receive(signal?: AbortSignal): AsyncGenerator<Frame> {
    for (let owedBytes = 0; ; ) {
      signal?.throwIfAborted();
      const frame = this.#inbox.shift();
      if (frame === undefined) {
        if (this.#state === "over") return;
        await this.#arrived.wait(signal);
        continue;
      }
      yield frame;
      owedBytes += costOf(frame.payload);
      if (owedBytes < this.#windowBytes / 4 || this.#state === "over") continue;
      const amount = Buffer.alloc(4);
      amount.writeUInt32BE(owedBytes);
      this.#theirCreditBytes += owedBytes;
      this.#outlet.post(Kind.credit, amount);
      owedBytes = 0;
    }
  }

  /** Takes a frame from the link. Throws if the far side has broken the rules. */
  deliver(frame: Frame): void {
    const { kind, payload } = frame;
    if (kind === Kind.data || kind === Kind.stderr || kind === Kind.returned) {
      if (this.#theirCreditBytes <= 0) throw new ProtocolError("more data than it was asked for");
      this.#theirCreditBytes -= costOf(payload);
      this.#inbox.push(frame);
      this.#arrived.notify();
    } else if (kind === Kind.credit && payload.length === 4) {
      this.#ourCreditBytes += payload.readUInt32BE();
      this.#credited.notify();
    } else if (kind === Kind.result) {
      const { value, reason, errno } = asObject(parseJson(payload));
      this.finish(reason === undefined ? { value } : { error: new RemoteError(asRemark(reason), errno) });
    } else {
      throw new ProtocolError("a frame of an unknown kind");
    }
  }

  finish(ending: Ending): void {
    this.#state = "over";
    this.#settle(ending);
    this.#arrived.notify();
    this.#credited.notify();
  }
}
