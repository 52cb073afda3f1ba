import { hasCode } from "@muster/protocol";
import type { BidiStream } from "./calls.ts";
import type { Channel } from "./channel.ts";

const idleMs = 60_000;

interface Shared {
  readonly channel: Channel;
  streams: number;
  idleTimer?: NodeJS.Timeout;
}

/**
 * One connection for many long streams, which is open only while it is of use. After a stream has broken, the next gets
 * a new connection: the old one may hang in a handshake, or lead to a server that is stopping.
 */
export class SharedChannel {
  readonly #dial: () => Channel;
  #current: Shared | undefined;

  constructor(dial: () => Channel) {
    this.#dial = dial;
  }

  /** The caller must loop over the stream's responses. */
  open<Request, Response>(start: (channel: Channel) => BidiStream<Request, Response>): BidiStream<Request, Response> {
    this.#current ??= { channel: this.#dial(), streams: 0 };
    const stream = start(this.#current.channel);
    this.#current.streams++;
    clearTimeout(this.#current.idleTimer);
    return { ...stream, responses: this.#counted(this.#current, stream.responses) };
  }

  /** Gives later streams a new connection. The present one closes when its streams have ended. */
  retire(): void {
    const shared = this.#current;
    this.#current = undefined;
    clearTimeout(shared?.idleTimer);
    if (shared?.streams === 0) shared.channel.close();
  }

  async *#counted<Response>(shared: Shared, responses: AsyncGenerator<Response, void>): AsyncGenerator<Response, void> {
    try {
      yield* responses;
    } catch (error) {
      if (shared === this.#current && hasCode(error, "UNAVAILABLE")) this.retire();
      throw error;
    } finally {
      shared.streams--;
      if (shared.streams === 0 && shared !== this.#current) shared.channel.close();
      else if (shared.streams === 0) shared.idleTimer = setTimeout(() => this.retire(), idleMs).unref();
    }
  }
}
