// What a reactor keeps in the mesh, each as JSON:
//
//   format                 1
//   cursor/RESOURCE        how far that resource's log has been consumed
//   object/RESOURCE/UID    an ObjectState
//   cycle/NUMBER           a Cycle, until its handlers are done
//   history/RESOURCE/ID    a list of HistoryEntry
//
// The fields of those types are stored under their names, so they cannot be renamed.

import { Backoff, Notifier } from "@muster/base";
import type { Mesh } from "@muster/client";
import { checkFormat, hasCode } from "@muster/protocol";
import type { Body, Cause, Resource } from "./handler.ts";

const progressFormat = 1;
/** Leaves room under a request's limit of 4 MiB for the update that fills the batch, which may hold three bodies. */
const maxBatchLength = 512 * 1024;

/** An object as of the last change that was consumed. */
export interface ObjectState {
  readonly uid: string;
  readonly revision: number;
  readonly body: Body;
  /** Whether the object has this reactor's finalizer. */
  readonly finalized: boolean;
  /**
   * Set for an agent that has joined but never connected. It could not run a handler's job, so it gets neither a
   * `create` nor a `delete` cycle.
   */
  readonly unborn: boolean;
  readonly leaving: boolean;
}

/** The state of one handler in one cycle. */
export interface HandlerState {
  readonly state: "running" | "waiting" | "returned" | "succeeded" | "gave up";
  readonly attempt: number;
  readonly failures: number;
  /**
   * Part of the request ids of the handler's jobs. It increases only when an attempt is known to have failed by itself.
   */
  readonly round: number;
  /** Unix milliseconds. */
  readonly retryAt?: number;
  /** Set if the attempt that failed was told that the object had gone. */
  readonly knewGone?: boolean;
}

/** One change of one object, and the handlers' progress with it. */
export interface Cycle {
  /** Cycles run in the order of their numbers. */
  readonly number: number;
  /** Stays the same if the change is consumed again, after the mesh lost a write. */
  readonly name: string;
  readonly resource: Resource;
  readonly uid: string;
  readonly causes: Cause[];
  readonly body: Body;
  readonly old: Body | undefined;
  /** The change's depth according to its queue's LoopDetector. */
  readonly depth: number;
  /** By the handler's id. */
  readonly standings: Record<string, HandlerState>;
}

/** Stored atomically. A value of `undefined` deletes an entry. */
export interface ProgressUpdate {
  readonly entries?: Readonly<Record<string, unknown>>;
  readonly finalizers?: Readonly<Record<string, boolean>>;
}

interface Batch {
  readonly entries: Record<string, string>;
  readonly finalizers: Record<string, boolean>;
  readonly waiting: (() => void)[];
  length: number;
}

/** A reactor's stored entries. A change shows in memory at once, and reaches the mesh in order. */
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

  /** Resolves once this update and all earlier ones are in the mesh. Never settles if the reactor stops first. */
  save({ entries = {}, finalizers }: ProgressUpdate): Promise<void> {
    const last = this.#batches.at(-1);
    const batch = last && last.length < maxBatchLength ? last : { entries: {}, finalizers: {}, waiting: [], length: 0 };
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

  /**
   * Sends the updates. Those made during one round trip go in the next. Throws ABORTED once another copy has taken
   * over.
   */
  async keepSaving(signal: AbortSignal): Promise<never> {
    for (;;) {
      const batch = this.#batches.shift();
      if (batch === undefined) {
        await this.#notifier.wait(signal);
        continue;
      }
      const { entries, finalizers, waiting } = batch;
      await retryWhileUnavailable(() => this.#mesh.reactors.save({ ...this.#claim, entries, finalizers }), signal);
      for (const saved of waiting) saved();
    }
  }
}

/** Retries for as long as the mesh cannot be reached, or its Redis is full. */
export async function retryWhileUnavailable<Result>(call: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
  for (const backoff = new Backoff(100, 1000); ; await backoff.wait(signal)) {
    try {
      return await call();
    } catch (error) {
      if (!hasCode(error, "UNAVAILABLE", "RESOURCE_EXHAUSTED")) throw error;
    }
  }
}
