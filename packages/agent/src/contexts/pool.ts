import { messageOf } from "@muster/base";
import { MusterError } from "@muster/protocol";
import type { Logger } from "pino";
import { type Context, openContext } from "./context.ts";
import { UnnamedHopError } from "./diagnosis.ts";
import type { Hop } from "./hop.ts";
import { methodOf } from "./methods/index.ts";
import { accountFingerprint, mayStayOpen } from "./reuse.ts";
import { unlessAborted } from "./wire/waiting.ts";

export interface PoolOptions {
  /**
   * The most contexts to keep open, counting every hop of a chain. A context that is in use is never closed for this.
   */
  readonly maxOpen: number;
  readonly idleMs: number;
  readonly log?: Logger;
}

/** One run's use of a context. */
export interface Lease {
  readonly context: Context;
  /** If releasing closes the context, this resolves once the context's processes have gone. Never throws. */
  release(): Promise<void>;
}

/** A context that is open or is being opened. */
interface Entry {
  readonly key: string;
  readonly hops: readonly Hop[];
  readonly opened: Promise<Context>;
  readonly stop: AbortController;
  context?: Context;
  /** The entry that this one is opened through. This entry counts in the parent's `refCount`. */
  parent?: Entry;
  /** Counts the runs that use the context or wait for it, and the entries that are opened through it. */
  refCount: number;
  /** Whether the context stays open when `refCount` falls to 0. */
  mayStayOpen: boolean;
  /** When a run last released this context, or a context that is opened through it. */
  usedAt: number;
  idleTimer?: NodeJS.Timeout;
}

/** The key has one line for each hop, so it begins with the key of every context that the chain passes through. */
function keyOf(hops: readonly Hop[]): string {
  const lineOf = ({ name: _, python, ...rest }: Hop): string => {
    const fields = Object.entries({ ...rest, python: python || "python3" }).filter(([, value]) => value);
    return `${JSON.stringify(fields.sort(([a], [b]) => (a < b ? -1 : 1)))}\n`;
  };
  return hops.map(lineOf).join("");
}

/**
 * The open contexts. Runs with equal chains of hops share a context, and chains that begin alike share those first
 * hops. reuse.ts says which contexts stay open between runs.
 */
export class ContextPool {
  readonly #options: PoolOptions;
  readonly #entries = new Set<Entry>();
  /** The entries that a new run may use, by key. The other entries close when their runs end. */
  readonly #reusable = new Map<string, Entry>();
  #state: "open" | "draining" | "closed" = "open";

  constructor(options: PoolOptions) {
    this.#options = options;
  }

  /** Throws a HopError, which says which hop failed and why, or the signal's reason. */
  async lease(hops: readonly Hop[], signal: AbortSignal): Promise<Lease> {
    try {
      const [entry, context] = await this.#acquire(hops, signal);
      const release = async (): Promise<void> => {
        for (let used: Entry | undefined = entry; used; used = used.parent) used.usedAt = performance.now();
        const wasOpen = this.#entries.has(entry);
        this.#release(entry);
        if (wasOpen && !this.#entries.has(entry)) await context.connection.exited();
      };
      return { context, release };
    } catch (error) {
      signal.throwIfAborted();
      throw error instanceof UnnamedHopError ? error.toHopError(hops) : error;
    }
  }

  /** Closes a context and those opened through it, even if they are in use. Returns whether the context was open. */
  reset(hops: readonly Hop[]): boolean {
    const entries = this.#entriesThrough(hops);
    for (const entry of entries) this.#remove(entry, "it was reset");
    return entries.length > 0;
  }

  /**
   * Makes later runs reopen a context, and those opened through it. Runs that are under way are not affected. An empty
   * `hops` means all the contexts on this machine.
   */
  async renew(hops: readonly Hop[]): Promise<void> {
    const isLocal = ({ hops: [first] }: Entry): boolean => first?.method === "user" || first?.method === "self";
    const old = this.#entriesThrough(hops).filter((entry) => hops.length > 0 || isLocal(entry));
    for (const entry of old) this.#stopReusing(entry, "it is to be opened afresh");
    await Promise.all(old.map((entry) => !this.#entries.has(entry) && entry.context?.connection.exited()));
  }

  /** From now on, no context stays open without a run. */
  drain(): void {
    this.#state = "draining";
    for (const entry of this.#entriesThrough([])) this.#stopReusing(entry, "no more runs will come");
  }

  close(): void {
    this.#state = "closed";
    for (const entry of this.#entriesThrough([])) this.#remove(entry, "the agent is stopping");
  }

  async #acquire(hops: readonly Hop[], signal: AbortSignal): Promise<[Entry, Context]> {
    const hop = hops.at(-1);
    if (hop === undefined) throw new MusterError("INVALID_ARGUMENT", "a context needs at least one hop");
    for (;;) {
      signal.throwIfAborted();
      if (this.#state === "closed") throw new MusterError("UNAVAILABLE", "the agent is stopping");
      const entry = this.#reusable.get(keyOf(hops)) ?? this.#add(hops, hop);
      entry.refCount++;
      clearTimeout(entry.idleTimer);
      try {
        const { context } = entry;
        if (context === undefined) return [entry, await unlessAborted(entry.opened, signal)];
        // This check also finds a dead connection, on which the run would be reported lost although it had not begun.
        const fingerprint = accountFingerprint(hop, context.connection, entry.parent?.context?.description).catch(
          () => undefined,
        );
        if ((await unlessAborted(fingerprint, signal)) === context.accountFingerprint) return [entry, context];
      } catch (error) {
        this.#release(entry);
        throw error;
      }
      if (this.#reusable.get(entry.key) === entry) {
        for (const each of this.#entriesThrough(hops)) this.#stopReusing(each, "its account has changed");
      }
      this.#release(entry);
    }
  }

  #add(hops: readonly Hop[], hop: Hop): Entry {
    const entry: Entry = {
      key: keyOf(hops),
      hops,
      opened: Promise.resolve().then(() => this.#open(entry, hops.slice(0, -1), hop)),
      stop: new AbortController(),
      refCount: 0,
      mayStayOpen: false,
      usedAt: performance.now(),
    };
    this.#entries.add(entry);
    this.#reusable.set(entry.key, entry);
    return entry;
  }

  async #open(entry: Entry, parentHops: readonly Hop[], hop: Hop): Promise<Context> {
    const { signal } = entry.stop;
    const { log } = this.#options;
    try {
      const [parent, from] = parentHops.length > 0 ? await this.#acquire(parentHops, signal) : [];
      if (!signal.aborted) entry.parent = parent;
      else if (parent) this.#release(parent);
      this.#closeExcess();
      const context = await openContext(hop, from, signal);
      if (signal.aborted) throw context.connection.close(messageOf(signal.reason));
      entry.context = context;
      entry.mayStayOpen =
        this.#state === "open" &&
        this.#reusable.get(entry.key) === entry &&
        mayStayOpen(hop, context.description, from?.description);
      log?.info({ context: methodOf(hop).address(hop) }, "opened a context");
      context.connection.ended.then(({ message }) => {
        log?.info({ context: methodOf(hop).address(hop), reason: message }, "closed a context");
        // The contexts opened through this one end by themselves, with the same reason.
        this.#remove(entry, message);
      });
      return context;
    } catch (error) {
      // The contexts that wait to be opened through this one fail by themselves, with the same reason.
      this.#remove(entry, messageOf(error));
      throw error instanceof UnnamedHopError ? error : new UnnamedHopError(parentHops.length, error);
    }
  }

  #release(entry: Entry): void {
    if (--entry.refCount > 0 || entry.stop.signal.aborted) return;
    if (!entry.mayStayOpen) {
      this.#remove(entry, "no run needs it");
      return;
    }
    const leftMs = entry.usedAt + this.#options.idleMs - performance.now();
    entry.idleTimer = setTimeout(() => this.#remove(entry, "it was idle"), Math.max(0, leftMs)).unref();
    this.#closeExcess();
  }

  #closeExcess(): void {
    while (this.#entries.size > this.#options.maxOpen) {
      const idle = [...this.#entries].filter(({ refCount }) => refCount === 0);
      const [oldest] = idle.sort((a, b) => a.usedAt - b.usedAt);
      if (oldest === undefined) return;
      this.#remove(oldest, "too many contexts were open");
    }
  }

  /** The entry at the end of these hops and all entries opened through it, the farthest first. */
  #entriesThrough(hops: readonly Hop[]): Entry[] {
    const start = keyOf(hops);
    return [...this.#entries].filter(({ key }) => key.startsWith(start)).sort((a, b) => b.key.length - a.key.length);
  }

  #stopReusing(entry: Entry, reason: string): void {
    if (this.#reusable.get(entry.key) === entry) this.#reusable.delete(entry.key);
    entry.mayStayOpen = false;
    if (entry.refCount === 0) this.#remove(entry, reason);
  }

  #remove(entry: Entry, reason: string): void {
    if (!this.#entries.delete(entry)) return;
    if (this.#reusable.get(entry.key) === entry) this.#reusable.delete(entry.key);
    clearTimeout(entry.idleTimer);
    entry.stop.abort(new Error(reason));
    entry.context?.connection.close(reason);
    if (entry.parent) this.#release(entry.parent);
  }
}
