import { Notifier } from "@muster/base";
import {
  type FetchRequest,
  type FetchResponse,
  MusterError,
  type OfferRequest,
  type OfferResponseInit,
} from "@muster/protocol";
import type { BidiCall } from "@muster/runtime";

/** After this long with no fetch, the sender is told to store the content. It covers a receiver's longest backoff. */
const idleMs = 3000;

type State = "idle" | "fetching" | "collected" | "broken" | "ended";

/** One sender's call of Offer. It answers one fetch at a time, and holds one piece at a time. */
export class Offer {
  readonly #requests: AsyncIterator<OfferRequest>;
  readonly #call: BidiCall<OfferResponseInit>;
  readonly #changed = new Notifier();
  #state: State = "idle";

  constructor(requests: AsyncIterable<OfferRequest>, call: BidiCall<OfferResponseInit>) {
    this.#requests = requests[Symbol.asyncIterator]();
    this.#call = call;
  }

  get isIdle(): boolean {
    return this.#state === "idle";
  }

  /** Lasts as long as the sender's call is to. */
  async run(): Promise<void> {
    const { signal, write } = this.#call;
    try {
      while (this.#state === "idle" || this.#state === "fetching") {
        const timer = this.isIdle ? setTimeout(() => this.isIdle && this.#moveTo("ended"), idleMs) : undefined;
        await this.#changed.wait(signal).finally(() => clearTimeout(timer));
      }
      if (this.#state === "collected") await write({ collected: true });
      // The rest of that fetch's pieces are on their way, and must not reach the next fetch.
      if (this.#state === "broken") throw new MusterError("UNAVAILABLE", "the receiver's fetch broke off");
    } finally {
      this.#state = "ended";
    }
  }

  /** The offer must be idle. */
  async *fetch({ offset, length, acceptLarge }: FetchRequest): AsyncGenerator<FetchResponse> {
    this.#moveTo("fetching");
    this.#call.send({ wanted: { offset, length, acceptLarge } });
    let isComplete = false;
    try {
      for (let piece = await this.#nextPiece(); !piece.end; piece = await this.#nextPiece()) yield piece;
      isComplete = true;
    } finally {
      if (this.#state === "fetching") this.#moveTo(isComplete ? "idle" : "broken");
    }
  }

  collected(): void {
    this.#moveTo("collected");
  }

  async #nextPiece(): Promise<OfferRequest> {
    const next = await this.#requests.next().catch(() => undefined);
    if (!next || next.done) throw new MusterError("UNAVAILABLE", "the content's sender has gone away");
    return next.value;
  }

  #moveTo(state: State): void {
    this.#state = state;
    this.#changed.notify();
  }
}
