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

  /** Read when the context opened. The same object is returned until the facts are refreshed. */
  get facts(): JsonObject {
    return this.#context.description.facts;
  }

  async refreshFacts(): Promise<JsonObject> {
    this.#context.description = await describe(this.#context.connection);
    return this.facts;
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
