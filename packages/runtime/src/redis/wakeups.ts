import { Notifier } from "@muster/base";
import type { RedisConnection } from "./connection.ts";

/** The channel on which scripts name the streams that have grown. */
export const wakeChannel = "wake";

/** Notifies one reader that its stream has grown. */
export class Subscription extends Notifier {
  /** Whether Redis may have restarted since this began. */
  interrupted = false;
}

/** Tells the readers of a Redis stream, on any replica, that there is more to read. */
export class Wakeups {
  readonly #readers = new Map<string, Set<Subscription>>();

  static async listen(redis: RedisConnection): Promise<Wakeups> {
    const wakeups = new Wakeups();
    await redis.subscribe(
      wakeChannel,
      (name) => wakeups.#wake(name),
      () => wakeups.#interrupt(),
      () => wakeups.#readers.forEach((_, name) => void wakeups.#wake(name)),
    );
    return wakeups;
  }

  /** Lasts until `signal` aborts. Subscribe before the first read, and nothing is missed. */
  subscribe(name: string, signal: AbortSignal): Subscription {
    signal.throwIfAborted();
    const subscription = new Subscription();
    const readers = this.#readers.get(name) ?? new Set();
    this.#readers.set(name, readers.add(subscription));
    signal.addEventListener("abort", () => {
      readers.delete(subscription);
      if (readers.size === 0) this.#readers.delete(name);
    });
    return subscription;
  }

  #wake(name: string): void {
    for (const subscription of this.#readers.get(name) ?? []) subscription.notify();
  }

  #interrupt(): void {
    for (const subscription of [...this.#readers.values()].flatMap((readers) => [...readers])) {
      subscription.interrupted = true;
      subscription.notify();
    }
  }
}
