import { MusterError, messageOf } from "@muster/protocol";
import type { Logger } from "pino";
import { type Context, openContext } from "./context.ts";
import { HopFailure } from "./diagnosis.ts";
import { HeldPlace } from "./held-place.ts";
import { methodOf } from "./methods/index.ts";
import type { Hop, Place } from "./place.ts";
import { unlessAborted } from "./waiting.ts";

export interface PoolOptions {
  /** Every hop of a chain counts. Contexts in use are never closed to keep to it. */
  readonly maxOpen: number;
  readonly idleMs: number;
  readonly log: Logger;
}

/** A context that is open or on its way. */
interface Entry {
  readonly key: string;
  readonly opened: Promise<Context>;
  readonly stop: AbortController;
  context?: Context;
  /** The entry that it is opened through, which it holds. */
  parent?: Entry;
  /** Runs, waiters, and entries opened through it. */
  holders: number;
  /** When a run last let go of it, or of a context opened through it. */
  usedAt: number;
  idleTimer?: NodeJS.Timeout;
}

/** One line a hop, so that a chain's key begins with the key of each chain that it goes through. */
function keyOf(hops: readonly Hop[]): string {
  const lineOf = ({ name: _, python, ...rest }: Hop): string => {
    const fields = Object.entries({ ...rest, python: python || "python3" }).filter(([, value]) => value);
    return `${JSON.stringify(fields.sort(([a], [b]) => (a < b ? -1 : 1)))}\n`;
  };
  return hops.map(lineOf).join("");
}

/** An agent's contexts. Equal chains of hops share one, and others share as much of the way as they have in common. */
export class ContextPool {
  readonly #options: PoolOptions;
  readonly #entries = new Map<string, Entry>();
  #closed = false;

  constructor(options: PoolOptions) {
    this.#options = options;
  }

  /** Throws a MusterError that says which hop failed and why, or the signal's reason. */
  async acquire(hops: readonly Hop[], signal: AbortSignal): Promise<Place> {
    try {
      const [entry, context] = await this.#hold(hops, signal);
      return new HeldPlace(hops, context, () => {
        for (let used: Entry | undefined = entry; used; used = used.parent) used.usedAt = performance.now();
        this.#letGo(entry);
      });
    } catch (error) {
      signal.throwIfAborted();
      throw error instanceof HopFailure ? error.toldFor(hops) : error;
    }
  }

  /** Closes a context and those opened through it, in use or not. Returns whether it was open. */
  reset(hops: readonly Hop[]): boolean {
    const entry = this.#entries.get(keyOf(hops));
    if (entry) this.#drop(entry, "it was reset");
    return entry !== undefined;
  }

  close(): void {
    this.#closed = true;
    for (const entry of this.#entries.values()) this.#drop(entry, "the agent is stopping");
  }

  async #hold(hops: readonly Hop[], signal: AbortSignal): Promise<[Entry, Context]> {
    for (;;) {
      signal.throwIfAborted();
      if (this.#closed) throw new MusterError("UNAVAILABLE", "the agent is stopping");
      const entry = this.#entries.get(keyOf(hops)) ?? this.#add(hops);
      entry.holders++;
      clearTimeout(entry.idleTimer);
      try {
        const { context } = entry;
        if (context === undefined) return [entry, await unlessAborted(entry.opened, signal)];
        // A run that is sent down a dead link would be lost, though nothing had happened yet.
        const alive = context.link.ask("main.ping").then(
          () => true,
          () => false,
        );
        if (await unlessAborted(alive, signal)) return [entry, context];
        this.#drop(entry, "it did not answer");
      } catch (error) {
        this.#letGo(entry);
        throw error;
      }
    }
  }

  #add(hops: readonly Hop[]): Entry {
    const hop = hops.at(-1);
    if (hop === undefined) throw new MusterError("INVALID_ARGUMENT", "a context needs at least one hop");
    const entry: Entry = {
      key: keyOf(hops),
      opened: Promise.resolve().then(() => this.#open(entry, hops.slice(0, -1), hop)),
      stop: new AbortController(),
      holders: 0,
      usedAt: performance.now(),
    };
    this.#entries.set(entry.key, entry);
    return entry;
  }

  async #open(entry: Entry, way: readonly Hop[], hop: Hop): Promise<Context> {
    const { signal } = entry.stop;
    try {
      const [parent, from] = way.length > 0 ? await this.#hold(way, signal) : [];
      if (!signal.aborted) entry.parent = parent;
      else if (parent) this.#letGo(parent);
      this.#trim();
      const context = await openContext(hop, from, signal);
      if (signal.aborted) throw context.link.close(messageOf(signal.reason));
      entry.context = context;
      this.#options.log.info({ context: methodOf(hop).address(hop) }, "opened a context");
      context.link.ended.then(({ message }) => {
        this.#options.log.info({ context: methodOf(hop).address(hop), reason: message }, "closed a context");
        // Those opened through it end by themselves, with its reason.
        this.#remove(entry, message);
      });
      return context;
    } catch (error) {
      // Those that wait to be opened through it fail by themselves, with its reason.
      this.#remove(entry, messageOf(error));
      throw error instanceof HopFailure ? error : new HopFailure(way.length, error);
    }
  }

  #letGo(entry: Entry): void {
    if (--entry.holders > 0 || entry.stop.signal.aborted) return;
    if (entry.context === undefined) {
      this.#drop(entry, "nobody is waiting for it");
      return;
    }
    const leftMs = entry.usedAt + this.#options.idleMs - performance.now();
    entry.idleTimer = setTimeout(() => this.#drop(entry, "it was idle"), Math.max(0, leftMs)).unref();
    this.#trim();
  }

  #trim(): void {
    while (this.#entries.size > this.#options.maxOpen) {
      const idle = [...this.#entries.values()].filter(({ holders }) => holders === 0);
      const [oldest] = idle.sort((a, b) => a.usedAt - b.usedAt);
      if (oldest === undefined) return;
      this.#drop(oldest, "too many contexts were open");
    }
  }

  /** Closes an entry, after those opened through it. */
  #drop(entry: Entry, reason: string): void {
    if (entry.stop.signal.aborted) return;
    const doomed = [...this.#entries.values()].filter(({ key }) => key.startsWith(entry.key));
    for (const each of doomed.sort((a, b) => b.key.length - a.key.length)) this.#remove(each, reason);
  }

  #remove(entry: Entry, reason: string): void {
    if (entry.stop.signal.aborted) return;
    this.#entries.delete(entry.key);
    clearTimeout(entry.idleTimer);
    entry.stop.abort(new Error(reason));
    entry.context?.link.close(reason);
    if (entry.parent) this.#letGo(entry.parent);
  }
}
