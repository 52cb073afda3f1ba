import { setMaxListeners } from "node:events";
import { Backoff, messageOf, type Notifier } from "@muster/base";
import { hasCode } from "@muster/protocol";
import type { Logger, Wakeups } from "@muster/runtime";
import type { Room, WorkKind, WorkStore } from "./work-store.ts";

/** What a driver is given along with its item. */
export interface Claim {
  /** Aborts when the claim ends, for whatever reason. */
  readonly signal: AbortSignal;
  /** Notified when somebody else has changed the item. */
  readonly changed: Notifier;
}

export interface Driver {
  /** How many items one replica drives at once. Default: any number. */
  readonly concurrency?: number;
  /**
   * Does what the item needs, and returns when it is next due, if it ever is. It must be safe to interrupt at any point,
   * and to run beside itself on another replica.
   */
  drive(id: string, claim: Claim): Promise<number | undefined>;
}

const renewalMs = 1000;
const claimsAtOnce = 200;
const longestPauseMs = 60_000;

/** Claims the items that are due, and has their drivers work on them. */
export class Worker {
  readonly #store: WorkStore;
  readonly #wakeups: Wakeups;
  readonly #drivers: Readonly<Record<WorkKind, Driver>>;
  readonly #log: Logger;
  readonly #held = new Map<string, { readonly end: AbortController; readonly done: Promise<void> }>();
  readonly #counts = new Map<WorkKind, number>();

  constructor(store: WorkStore, wakeups: Wakeups, drivers: Readonly<Record<WorkKind, Driver>>, log: Logger) {
    this.#store = store;
    this.#wakeups = wakeups;
    this.#drivers = drivers;
    this.#log = log;
  }

  async run(signal: AbortSignal): Promise<void> {
    const due = this.#wakeups.subscribe("work", signal);
    try {
      for (let renewedAt = 0; ; ) {
        const renewed = performance.now() - renewedAt >= renewalMs ? new Map(this.#held) : undefined;
        const room = this.#room();
        const answer = await this.#store.claim([...(renewed?.keys() ?? [])], room).catch((error: unknown) => {
          this.#report("claim work", error);
        });
        if (answer && renewed) renewedAt = performance.now();
        for (const name of answer?.lost ?? []) renewed?.get(name)?.end.abort();
        for (const name of answer?.claimed ?? []) this.#begin(name, due.notify);
        const mayHaveMore = (answer?.claimed.length ?? 0) >= claimsAtOnce;
        const untilRenewalMs = answer && this.#held.size > 0 ? renewedAt + renewalMs - performance.now() : renewalMs;
        await due.wait(signal, mayHaveMore ? 0 : Math.max(1, Math.min(answer?.waitMs ?? renewalMs, untilRenewalMs)));
      }
    } finally {
      const held = [...this.#held.values()];
      for (const { end } of held) end.abort();
      await Promise.all(held.map(({ done }) => done));
    }
  }

  #room(): Room {
    const entries = Object.entries(this.#drivers).map(([kind, { concurrency = Number.POSITIVE_INFINITY }]) => [
      kind,
      Math.max(0, Math.min(claimsAtOnce, concurrency - (this.#counts.get(kind as WorkKind) ?? 0))),
    ]);
    return Object.fromEntries(entries);
  }

  /** `onRoom` is called if this item's end lets another be claimed. */
  #begin(name: string, onRoom: () => void): void {
    const [kind, id] = name.split(":") as [WorkKind, string];
    const earlier = this.#held.get(name);
    earlier?.end.abort();
    const end = new AbortController();
    setMaxListeners(0, end.signal);
    const work = async (): Promise<void> => {
      await earlier?.done;
      const at = await this.#driveToEnd(kind, id, end.signal);
      end.abort();
      // If the item has been claimed anew meanwhile, that claim is not this one's to release.
      if (this.#held.get(name)?.end === end) {
        this.#held.delete(name);
        // If this fails, the claim runs out.
        await this.#store.release(kind, id, at).catch((error: unknown) => this.#report(`release ${name}`, error));
      }
      const count = this.#counts.get(kind) ?? 0;
      this.#counts.set(kind, count - 1);
      if (count >= (this.#drivers[kind].concurrency ?? Number.POSITIVE_INFINITY) / 2) onRoom();
    };
    this.#counts.set(kind, (this.#counts.get(kind) ?? 0) + 1);
    this.#held.set(name, { end, done: work() });
  }

  /** An item that is interrupted is due at once, for another replica. */
  async #driveToEnd(kind: WorkKind, id: string, claimed: AbortSignal): Promise<number | undefined> {
    const [afterOutage, afterFault] = [new Backoff(100, 1000), new Backoff(1000, longestPauseMs)];
    while (!claimed.aborted) {
      const attempt = new AbortController();
      setMaxListeners(0, attempt.signal);
      claimed.addEventListener("abort", () => attempt.abort(), { signal: attempt.signal });
      const { signal } = attempt;
      try {
        return await this.#drivers[kind].drive(id, {
          signal,
          changed: this.#wakeups.subscribe(`work:${kind}:${id}`, signal),
        });
      } catch (error) {
        attempt.abort();
        if (claimed.aborted) break;
        this.#report(`work on the ${kind} ${id}`, error);
        await (hasCode(error, "UNAVAILABLE") ? afterOutage : afterFault).wait(claimed).catch(() => {});
      } finally {
        attempt.abort();
      }
    }
    return 0;
  }

  /** An outage is logged where it is noticed, and shows in the service's health. */
  #report(what: string, error: unknown): void {
    if (hasCode(error, "UNAVAILABLE")) this.#log.debug(`cannot ${what}: ${messageOf(error)}`);
    else this.#log.error({ err: error }, `cannot ${what}`);
  }
}
