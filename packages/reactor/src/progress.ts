// What a reactor keeps in the mesh, each as JSON:
//
//   format                 1
//   cursor/RESOURCE        how far that log has been taken in
//   object/RESOURCE/UID    a Known
//   cycle/NUMBER           a Cycle, until its handlers are done
//   history/RESOURCE/ID    a list of HistoryEntry

import { Backoff, Notifier } from "@muster/base";
import type { Mesh } from "@muster/client";
import { checkFormat, hasCode } from "@muster/protocol";
import type { Body, Cause, Resource } from "./handler.ts";

const progressFormat = 1;
/** A request may have 4 MiB, and one step three bodies. */
const batchLength = 512 * 1024;

/** An object as of the last change that was taken in. */
export interface Known {
  readonly uid: string;
  readonly revision: number;
  readonly body: Body;
  /** Whether it has this reactor's finalizer. */
  readonly finalized: boolean;
  /** An agent that has joined and not yet connected could run no handler's job, so it is neither created nor deleted. */
  readonly unborn: boolean;
  readonly leaving: boolean;
}

/** Where one handler stands in one cycle. */
export interface Standing {
  readonly state: "running" | "waiting" | "returned" | "succeeded" | "gave up";
  readonly attempt: number;
  readonly failures: number;
  /** Part of its jobs' request ids. It moves on only when an attempt is known to have failed by its own doing. */
  readonly round: number;
  /** Unix milliseconds. */
  readonly retryAt?: number;
  /** Set if the attempt that failed was told that the object had gone. */
  readonly knewGone?: boolean;
}

/** One change of one object, and the handlers' progress with it. */
export interface Cycle {
  /** Gives the order. */
  readonly number: number;
  /** The same if the change is taken in again, after the mesh lost a write. */
  readonly name: string;
  readonly resource: Resource;
  readonly uid: string;
  readonly causes: Cause[];
  readonly body: Body;
  readonly old: Body | undefined;
  /** What its lane's LoopWatch made of it. */
  readonly depth: number;
  readonly standings: Record<string, Standing>;
}

/** Stored all or not at all. `undefined` deletes an entry. */
export interface Step {
  readonly entries?: Readonly<Record<string, unknown>>;
  readonly finalizers?: Readonly<Record<string, boolean>>;
}

interface Batch {
  readonly entries: Record<string, string>;
  readonly finalizers: Record<string, boolean>;
  readonly waiting: (() => void)[];
  length: number;
}

/** A reactor's entries: in memory at once, and in the mesh in the order in which they were changed. */
export class Progress {
  readonly #mesh: Mesh;
  readonly #claim: { readonly name: string; readonly holder: string };
  readonly #entries: Map<string, unknown>;
  readonly #batches: Batch[] = [];
  readonly #notifier = new Notifier();

  private constructor(mesh: Mesh, claim: { name: string; holder: string }, entries: Map<string, unknown>) {
    this.#mesh = mesh;
    this.#claim = claim;
    this.#entries = entries;
  }

  static async read(mesh: Mesh, name: string, holder: string): Promise<Progress> {
    const stored = await mesh.reactors.read(name);
    checkFormat(`the progress of the reactor ${name}`, stored.get("format") ?? progressFormat, progressFormat);
    const progress = new Progress(
      mesh,
      { name, holder },
      new Map([...stored].map(([key, text]) => [key, JSON.parse(text)])),
    );
    progress.save({ entries: { format: progressFormat } });
    return progress;
  }

  get<Value>(key: string): Value | undefined {
    return this.#entries.get(key) as Value | undefined;
  }

  under<Value>(prefix: string): [string, Value][] {
    return [...this.#entries].filter(([key]) => key.startsWith(prefix)) as [string, Value][];
  }

  /** Settles once this step and all before it are in the mesh, and never if the reactor stops first. */
  save({ entries = {}, finalizers }: Step): Promise<void> {
    const last = this.#batches.at(-1);
    const batch = last && last.length < batchLength ? last : { entries: {}, finalizers: {}, waiting: [], length: 0 };
    if (batch !== last) this.#batches.push(batch);
    for (const [key, value] of Object.entries(entries)) {
      if (value === undefined) this.#entries.delete(key);
      else this.#entries.set(key, value);
      const text = JSON.stringify(value) ?? "";
      batch.entries[key] = text;
      batch.length += key.length + text.length;
    }
    Object.assign(batch.finalizers, finalizers);
    this.#notifier.notify();
    return new Promise((saved) => batch.waiting.push(saved));
  }

  /** What piles up during one round trip goes in the next. Throws ABORTED once another copy has taken over. */
  async keepSaving(signal: AbortSignal): Promise<never> {
    for (;;) {
      const batch = this.#batches.shift();
      if (batch === undefined) {
        await this.#notifier.wait(signal);
        continue;
      }
      const { entries, finalizers, waiting } = batch;
      await persistently(() => this.#mesh.reactors.save({ ...this.#claim, entries, finalizers }), signal);
      for (const saved of waiting) saved();
    }
  }
}

/** Tries for as long as the mesh is away, or its Redis is full. */
export async function persistently<Result>(call: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
  for (const backoff = new Backoff(100, 1000); ; await backoff.wait(signal)) {
    try {
      return await call();
    } catch (error) {
      if (!hasCode(error, "UNAVAILABLE", "RESOURCE_EXHAUSTED")) throw error;
    }
  }
}
