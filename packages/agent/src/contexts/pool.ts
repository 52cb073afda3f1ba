import { messageOf } from "@muster/base";
import { MusterError } from "@muster/protocol";
import type { Logger } from "pino";
import { type Context, openContext } from "./context.ts";
import { HopFailure } from "./diagnosis.ts";
import type { Hop } from "./hop.ts";
import { methodOf } from "./methods/index.ts";
import { accountStamp, mayIdle } from "./reuse.ts";
import { unlessAborted } from "./wire/waiting.ts";

export interface PoolOptions {
  /** Every hop of a chain counts. Contexts in use are never closed to keep to it. */
  readonly maxOpen: number;
  readonly idleMs: number;
  readonly log?: Logger;
}

/** One run's hold on a context. */
export interface Lease {
  readonly context: Context;
  /** If that closes the context, it settles once the context's processes have gone. It never throws. */
  release(): Promise<void>;
}

/** A context that is open or on its way. */
interface Entry {
  readonly key: string;
  readonly hops: readonly Hop[];
  readonly opened: Promise<Context>;
  readonly stop: AbortController;
  context?: Context;
  /** The entry that it is opened through, which it holds. */
  parent?: Entry;
  /** Runs, waiters, and entries opened through it. */
  holders: number;
  /** Whether it stays open when nothing holds it. */
  mayIdle: boolean;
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

/**
 * Open contexts. Equal chains of hops share one, and others share as much of the way as they have in common.
 * keep-warm.ts says which are kept between runs.
 */
export class ContextPool {
  readonly #options: PoolOptions;
  readonly #entries = new Set<Entry>();
  /** Those that a new run may have, by key. The others close as their runs end. */
  readonly #current = new Map<string, Entry>();
  #state: "open" | "draining" | "closed" = "open";

  constructor(options: PoolOptions) {
    this.#options = options;
  }

  /** Throws a HopError, which says which hop failed and why, or the signal's reason. */
  async lease(hops: readonly Hop[], signal: AbortSignal): Promise<Lease> {
    try {
      const [entry, context] = await this.#hold(hops, signal);
      const release = async (): Promise<void> => {
        for (let used: Entry | undefined = entry; used; used = used.parent) used.usedAt = performance.now();
        const wasOpen = this.#entries.has(entry);
        this.#letGo(entry);
        if (wasOpen && !this.#entries.has(entry)) await context.link.exited();
      };
      return { context, release };
    } catch (error) {
      signal.throwIfAborted();
      throw error instanceof HopFailure ? error.toldFor(hops) : error;
    }
  }

  /** Closes a context and those opened through it, in use or not. Returns whether it was open. */
  reset(hops: readonly Hop[]): boolean {
    const doomed = this.#through(hops);
    for (const entry of doomed) this.#remove(entry, "it was reset");
    return doomed.length > 0;
  }

  /**
   * Has later runs open a context afresh, and those opened through it. Runs under way go on. No hops stands for the
   * contexts on this machine.
   */
  async renew(hops: readonly Hop[]): Promise<void> {
    const isLocal = ({ hops: [first] }: Entry): boolean => first?.method === "user" || first?.method === "self";
    const old = this.#through(hops).filter((entry) => hops.length > 0 || isLocal(entry));
    for (const entry of old) this.#retire(entry, "it is to be opened afresh");
    await Promise.all(old.map((entry) => !this.#entries.has(entry) && entry.context?.link.exited()));
  }

  /** From now on, no context stays open without a run. */
  drain(): void {
    this.#state = "draining";
    for (const entry of this.#through([])) this.#retire(entry, "no more runs will come");
  }

  close(): void {
    this.#state = "closed";
    for (const entry of this.#through([])) this.#remove(entry, "the agent is stopping");
  }

  async #hold(hops: readonly Hop[], signal: AbortSignal): Promise<[Entry, Context]> {
    const hop = hops.at(-1);
    if (hop === undefined) throw new MusterError("INVALID_ARGUMENT", "a context needs at least one hop");
    for (;;) {
      signal.throwIfAborted();
      if (this.#state === "closed") throw new MusterError("UNAVAILABLE", "the agent is stopping");
      const entry = this.#current.get(keyOf(hops)) ?? this.#add(hops, hop);
      entry.holders++;
      clearTimeout(entry.idleTimer);
      try {
        const { context } = entry;
        if (context === undefined) return [entry, await unlessAborted(entry.opened, signal)];
        // This also finds a dead link, on which a run would be lost though nothing had happened yet.
        const asked = accountStamp(hop, context.link, entry.parent?.context).catch(() => undefined);
        if ((await unlessAborted(asked, signal)) === context.accountStamp) return [entry, context];
      } catch (error) {
        this.#letGo(entry);
        throw error;
      }
      if (this.#current.get(entry.key) === entry) {
        for (const each of this.#through(hops)) this.#retire(each, "its account has changed");
      }
      this.#letGo(entry);
    }
  }

  #add(hops: readonly Hop[], hop: Hop): Entry {
    const entry: Entry = {
      key: keyOf(hops),
      hops,
      opened: Promise.resolve().then(() => this.#open(entry, hops.slice(0, -1), hop)),
      stop: new AbortController(),
      holders: 0,
      mayIdle: false,
      usedAt: performance.now(),
    };
    this.#entries.add(entry);
    this.#current.set(entry.key, entry);
    return entry;
  }

  async #open(entry: Entry, way: readonly Hop[], hop: Hop): Promise<Context> {
    const { signal } = entry.stop;
    const { log } = this.#options;
    try {
      const [parent, from] = way.length > 0 ? await this.#hold(way, signal) : [];
      if (!signal.aborted) entry.parent = parent;
      else if (parent) this.#letGo(parent);
      this.#trim();
      const context = await openContext(hop, from, signal);
      if (signal.aborted) throw context.link.close(messageOf(signal.reason));
      entry.context = context;
      entry.mayIdle = this.#state === "open" && this.#current.get(entry.key) === entry && mayIdle(hop, context, from);
      log?.info({ context: methodOf(hop).address(hop) }, "opened a context");
      context.link.ended.then(({ message }) => {
        log?.info({ context: methodOf(hop).address(hop), reason: message }, "closed a context");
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
    if (!entry.mayIdle) {
      this.#remove(entry, "no run needs it");
      return;
    }
    const leftMs = entry.usedAt + this.#options.idleMs - performance.now();
    entry.idleTimer = setTimeout(() => this.#remove(entry, "it was idle"), Math.max(0, leftMs)).unref();
    this.#trim();
  }

  #trim(): void {
    while (this.#entries.size > this.#options.maxOpen) {
      const idle = [...this.#entries].filter(({ holders }) => holders === 0);
      const [oldest] = idle.sort((a, b) => a.usedAt - b.usedAt);
      if (oldest === undefined) return;
      this.#remove(oldest, "too many contexts were open");
    }
  }

  /** The entries at the end of these hops and beyond, the farthest first. */
  #through(hops: readonly Hop[]): Entry[] {
    const start = keyOf(hops);
    return [...this.#entries].filter(({ key }) => key.startsWith(start)).sort((a, b) => b.key.length - a.key.length);
  }

  #retire(entry: Entry, reason: string): void {
    if (this.#current.get(entry.key) === entry) this.#current.delete(entry.key);
    entry.mayIdle = false;
    if (entry.holders === 0) this.#remove(entry, reason);
  }

  #remove(entry: Entry, reason: string): void {
    if (!this.#entries.delete(entry)) return;
    if (this.#current.get(entry.key) === entry) this.#current.delete(entry.key);
    clearTimeout(entry.idleTimer);
    entry.stop.abort(new Error(reason));
    entry.context?.link.close(reason);
    if (entry.parent) this.#letGo(entry.parent);
  }
}
