import type { GrantRequestInit } from "@muster/protocol";
import { type Call, expectCaller, type Retention } from "@muster/runtime";
import type { Stub } from "@muster/transport";
import { LRUCache } from "lru-cache";
import { forCaller } from "./forward.ts";

const maxAgeMs = 10_000;

/**
 * Grants for modules and for the steps of plays, which a caller asks for again and again. A request that repeats a recent
 * one gets the same grant, and so just the rights that a new grant would give.
 */
export class RecentGrants {
  readonly #file: Stub<"FileService">;
  readonly #ids: LRUCache<string, string>;

  /** A grant that nothing needs lasts for the shorter retention time. */
  constructor(file: Stub<"FileService">, { retentionMs, sensitiveRetentionMs }: Retention) {
    const ttl = Math.ceil(Math.min(maxAgeMs, retentionMs / 2, sensitiveRetentionMs / 2)) || 1;
    this.#file = file;
    this.#ids = new LRUCache({ ttl, maxSize: 4 * 1024 * 1024, sizeCalculation: (_id, key) => key.length });
  }

  async idFor(request: GrantRequestInit, call: Call): Promise<string> {
    const key = JSON.stringify([expectCaller(call.caller, "token").uid, request]);
    const known = this.#ids.get(key);
    if (known) return known;
    const { grantId } = await this.#file.Grant(request, forCaller(call));
    this.#ids.set(key, grantId);
    return grantId;
  }
}
