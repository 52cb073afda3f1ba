import type { JsonObject } from "@muster/protocol";
import type { Host } from "../host/host.ts";
import type { Context } from "./context.ts";
import { ContextHost } from "./context-host.ts";
import { describe } from "./description.ts";
import type { Hop, HostedRun, Place } from "./place.ts";
import { Scratch } from "./scratch.ts";

/** One run's hold on a context of the pool. */
export class HeldPlace implements Place {
  readonly #hops: readonly Hop[];
  readonly #context: Context;
  readonly #scratch: Scratch;
  readonly #onRelease: () => void;
  #released: Promise<void> | undefined;

  constructor(hops: readonly Hop[], context: Context, onRelease: () => void) {
    this.#hops = hops;
    this.#context = context;
    this.#scratch = new Scratch(context.link);
    this.#onRelease = onRelease;
  }

  get facts(): JsonObject {
    return this.#context.description.facts;
  }

  async refreshFacts(): Promise<JsonObject> {
    this.#context.description = await describe(this.#context.link);
    return this.facts;
  }

  hostFor(run: HostedRun): Host {
    const [first] = this.#hops;
    const localUser = this.#hops.length === 1 && first?.method === "user" ? first : undefined;
    return new ContextHost(this.#context, run, this.#scratch, localUser);
  }

  release(): Promise<void> {
    this.#released ??= this.#scratch.discard().then(this.#onRelease);
    return this.#released;
  }
}
