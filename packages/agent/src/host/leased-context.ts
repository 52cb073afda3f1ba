import type { JsonObject } from "@muster/base";
import type { Context } from "../contexts/context.ts";
import { describe } from "../contexts/description.ts";
import type { Hop } from "../contexts/hop.ts";
import type { Lease } from "../contexts/pool.ts";
import { Scratch } from "../contexts/scratch.ts";
import { ContextHost } from "./context-host.ts";
import type { Host } from "./host.ts";
import type { HostedRun } from "./hosted-run.ts";

/** A context that one run has leased from the pool, with the run's scratch folder there. */
export class LeasedContext {
  readonly #hops: readonly Hop[];
  readonly #context: Context;
  readonly #scratch: Scratch;
  readonly #onRelease: () => Promise<void>;
  #released: Promise<void> | undefined;

  constructor(hops: readonly Hop[], { context, release }: Lease) {
    this.#hops = hops;
    this.#context = context;
    this.#scratch = new Scratch(context.connection);
    this.#onRelease = release;
  }

  /** The context as the member's own user has it, whichever user the run is for. */
  get member(): Context {
    return this.#context.owner ?? this.#context;
  }

  get facts(): JsonObject {
    const { survey } = this.member;
    return { ...this.#context.description.facts, ...survey?.steady, ...survey?.drifting };
  }

  async refreshFacts(): Promise<void> {
    for (const context of new Set([this.#context, this.member])) {
      [context.description] = await Promise.all([describe(context.connection), context.survey?.refresh()]);
    }
  }

  hostFor(run: HostedRun): Host {
    return new ContextHost(this.#context, this.#hops, run, this.#scratch);
  }

  /** Removes the run's scratch files and returns the context to the pool. Never throws. */
  release(): Promise<void> {
    this.#released ??= this.#scratch.discard().then(this.#onRelease);
    return this.#released;
  }
}
