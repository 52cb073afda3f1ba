import { type FetchResponse, MusterError } from "@muster/protocol";

/** The memory that the shared fetches of one publisher may hold together. */
export interface Budget {
  freeBytes: number;
}

interface Reader {
  /** The number of its next piece. */
  position: number;
}

/**
 * One stream of pieces for many readers, read at the pace of the fastest. It keeps pieces while the budget lasts: the
 * first ones for readers that are yet to join, and then those that a slower reader still needs. A reader that falls
 * behind what is kept fails with UNAVAILABLE, upon which an agent resumes with a fetch of its own.
 */
export class SharedFetch {
  readonly #source: AsyncGenerator<FetchResponse, void>;
  readonly #budget: Budget;
  readonly #readers = new Set<Reader>();
  readonly #pieces: FetchResponse[] = [];
  /** The number of the first of `#pieces`. */
  #first = 0;
  /** Resolves to whether there was another piece. It stays once the source has ended or failed. */
  #reading: Promise<boolean> | undefined;
  #hasFailed = false;

  constructor(source: AsyncGenerator<FetchResponse, void>, budget: Budget) {
    this.#source = source;
    this.#budget = budget;
  }

  /** Whether a new reader would get all of the pieces. */
  get isJoinable(): boolean {
    return this.#first === 0 && this.#readers.size > 0 && !this.#hasFailed;
  }

  /** When the last reader leaves, the source is stopped. */
  async *read(): AsyncGenerator<FetchResponse> {
    const reader = { position: 0 };
    this.#readers.add(reader);
    try {
      for (;;) {
        if (reader.position < this.#first) throw new MusterError("UNAVAILABLE", "it fell behind the other members");
        const piece = this.#pieces[reader.position - this.#first];
        if (piece) {
          reader.position++;
          yield piece;
        } else {
          this.#reading ??= this.#readPiece();
          if (!(await this.#reading)) return;
        }
      }
    } finally {
      this.#readers.delete(reader);
      if (this.#readers.size === 0) {
        this.#dropWhile(() => true);
        await this.#source.return();
      }
    }
  }

  async #readPiece(): Promise<boolean> {
    const { done, value } = await this.#source.next().catch((error: unknown) => {
      this.#hasFailed = true;
      throw error;
    });
    if (done) return false;
    this.#budget.freeBytes -= value.data.length;
    this.#dropWhile(() => this.#budget.freeBytes < 0 || (this.#first > 0 && !this.#isNeeded(this.#first)));
    this.#pieces.push(value);
    this.#reading = undefined;
    return true;
  }

  #isNeeded(number: number): boolean {
    return [...this.#readers].some(({ position }) => position === number);
  }

  #dropWhile(shouldDrop: () => boolean): void {
    while (this.#pieces.length > 0 && shouldDrop()) {
      this.#budget.freeBytes += this.#pieces.shift()?.data.length ?? 0;
      this.#first++;
    }
  }
}
