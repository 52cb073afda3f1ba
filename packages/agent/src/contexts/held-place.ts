import type { JsonObject } from "@muster/base";
import type { Host } from "../host/host.ts";
import type { Context } from "./context.ts";
import { ContextHost } from "./context-host.ts";
import { describe } from "./description.ts";
import type { Hop, HostedRun, Place } from "./place.ts";
import type { Lease } from "./pool.ts";
import { Scratch } from "./scratch.ts";

/** One run's hold on a context of the pool. */
export class HeldPlace implements Place {
  readonly #hops: readonly Hop[];
  readonly #context: Context;
  readonly #scratch: Scratch;
  readonly #onRelease: () => Promise<void>;
  #released: Promise<void> | undefined;

  constructor(hops: readonly Hop[], { context, release }: Lease) {
    this.#hops = hops;
    this.#context = context;
    this.#scratch = new Scratch(context.link);
    this.#onRelease = release;
  }

  get facts(): JsonObject {
    return this.#context.description.facts;
  }

  async refreshFacts(): Promise<JsonObject> {
    this.#context.description = await describe(this.#context.link);
    return this.facts;
  }

  hostFor(run: HostedRun): Host {
    return new ContextHost(this.#context, this.#hops, run, this.#scratch);
  }

  release(): Promise<void> {
    this.#released ??= this.#scratch.discard().then(this.#onRelease);
    return this.#released;
  }
}
