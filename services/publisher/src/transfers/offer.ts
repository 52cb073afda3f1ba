import { Notifier } from "@muster/base";
import {
  type FetchRequest,
  type FetchResponse,
  invalid,
  MusterError,
  type OfferRequest,
  type OfferResponseInit,
} from "@muster/protocol";
import type { BidiCall } from "@muster/runtime";

/** After this long with no fetch, the sender is told to store the content. It covers a receiver's longest backoff. */
const idleMs = 3000;

type State = "idle" | "fetching" | "collected" | "broken" | "unasked" | "ended";

/** One sender's call of Offer. It answers one fetch at a time, and reads one piece ahead. */
export class Offer {
  readonly #requests: AsyncIterator<OfferRequest>;
  readonly #call: BidiCall<OfferResponseInit>;
  readonly #changed = new Notifier();
  #state: State = "idle";
  /** The sender's next message, or undefined if it has gone. */
  #next: Promise<OfferRequest | undefined>;

  constructor(requests: AsyncIterable<OfferRequest>, call: BidiCall<OfferResponseInit>) {
    this.#requests = requests[Symbol.asyncIterator]();
    this.#call = call;
    this.#next = this.#read();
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
      if (this.#state === "unasked") throw invalid("the offer's sender sent what was not wanted");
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
    const piece = await this.#next;
    if (!piece) throw new MusterError("UNAVAILABLE", "the content's sender has gone away");
    this.#next = this.#read();
    return piece;
  }

  /** It reads while the offer is idle too. Otherwise a member could fill the buffers of any number of calls. */
  async #read(): Promise<OfferRequest | undefined> {
    const next = await this.#requests.next().catch(() => undefined);
    if (!next || next.done) return undefined;
    if (this.isIdle) this.#moveTo("unasked");
    return next.value;
  }

  #moveTo(state: State): void {
    this.#state = state;
    this.#changed.notify();
  }
}
