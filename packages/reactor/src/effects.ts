import type { Resource } from "./handler.ts";

/** What a handler can do through its `mesh` that comes back as a change. A job changes facts with `facts.refresh`. */
export type Effect = "edit" | "job";

const effectByKind: Readonly<Record<string, Effect>> = { labelled: "edit", annotated: "edit", facts: "job" };

/** After this long, a change is taken to be someone else's. */
const memoryMs = 60_000;

/**
 * Follows a chain of handlers from one object to another. The log does not say who made a change, so this
 * remembers which objects handlers have just acted on, and puts the next such change of each down to them.
 */
export class Effects {
  /** Oldest first. */
  readonly #expected = new Map<string, { readonly depth: number; readonly until: number }>();
  readonly #unanswered = new Set<Promise<unknown>>();

  /** `depth` is how many handlers in a row led to it. */
  expect(effect: Effect, resource: Resource, ids: Promise<readonly string[]>, depth: number): void {
    const noting = ids
      .then((each) => this.#note(effect, resource, each, depth))
      .catch(() => {})
      .finally(() => this.#unanswered.delete(noting));
    this.#unanswered.add(noting);
  }

  /** The depth of a change, which is 0 if no handler led to it. */
  async claim(resource: Resource, id: string, kind: string): Promise<number> {
    if (!Object.hasOwn(effectByKind, kind)) return 0;
    // A change can come through the log before the answer to the call that made it.
    await Promise.all(this.#unanswered);
    const key = `${effectByKind[kind]}/${resource}/${id}`;
    const expected = this.#expected.get(key);
    this.#expected.delete(key);
    return expected && expected.until > performance.now() ? expected.depth : 0;
  }

  #note(effect: Effect, resource: Resource, ids: readonly string[], depth: number): void {
    const now = performance.now();
    for (const [key, { until }] of this.#expected) {
      if (until > now) break;
      this.#expected.delete(key);
    }
    for (const key of ids.map((id) => `${effect}/${resource}/${id}`)) {
      this.#expected.delete(key);
      this.#expected.set(key, { depth, until: now + memoryMs });
    }
  }
}
