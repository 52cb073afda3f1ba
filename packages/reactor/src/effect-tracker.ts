import type { Resource } from "./handler.ts";

/**
 * What a handler can do through its `mesh` that comes back as a change. A job can change facts, with `facts.refresh`.
 */
export type Effect = "edit" | "job";

const effectByKind: Readonly<Record<string, Effect>> = { labelled: "edit", annotated: "edit", facts: "job" };

/** After this long, a change is taken to be someone else's. */
const expectationTtlMs = 60_000;

/**
 * Follows a chain of handlers from one object to another. The log does not say who made a change. So this remembers
 * which objects handlers have just acted on, and attributes each object's next matching change to those handlers.
 */
export class EffectTracker {
  /** Oldest first. */
  readonly #expected = new Map<string, { readonly depth: number; readonly until: number }>();
  readonly #pending = new Set<Promise<unknown>>();

  /** Expects a change of the objects `ids`. `depth` is the length of the chain of handlers that caused it. */
  expect(effect: Effect, resource: Resource, ids: Promise<readonly string[]>, depth: number): void {
    const recording = ids
      .then((each) => this.#record(effect, resource, each, depth))
      .catch(() => {})
      .finally(() => this.#pending.delete(recording));
    this.#pending.add(recording);
  }

  /** The depth of a change, which is 0 if no handler led to it. */
  async claim(resource: Resource, id: string, kind: string): Promise<number> {
    if (!Object.hasOwn(effectByKind, kind)) return 0;
    // A change can come through the log before the answer to the call that made it.
    await Promise.all(this.#pending);
    const key = `${effectByKind[kind]}/${resource}/${id}`;
    const expected = this.#expected.get(key);
    this.#expected.delete(key);
    return expected && expected.until > performance.now() ? expected.depth : 0;
  }

  #record(effect: Effect, resource: Resource, ids: readonly string[], depth: number): void {
    const now = performance.now();
    for (const [key, { until }] of this.#expected) {
      if (until > now) break;
      this.#expected.delete(key);
    }
    for (const key of ids.map((id) => `${effect}/${resource}/${id}`)) {
      this.#expected.delete(key);
      this.#expected.set(key, { depth, until: now + expectationTtlMs });
    }
  }
}
