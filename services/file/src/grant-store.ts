import { randomUUID } from "node:crypto";
import { type RedisConnection, Script } from "@muster/runtime";
import checkLua from "./lua/check-grant.lua";
import grantLua from "./lua/grant.lua";

/** The version of all the file service's keys. */
export const storeFormat = 1;

const grant = new Script<{ id: string; uids: string[]; hashes: string[]; ttlMs: number }, null>(grantLua);
const check = new Script<{ id: string; uid: string; hash: string }, number>(checkLua);

/** Who may fetch what. Each publish gets a grant of its own, so one that is refused widens no other. */
export class GrantStore {
  readonly #redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.#redis = redis;
  }

  /** Returns the new grant's id. */
  async grant(uids: string[], hashes: string[], ttlMs: number): Promise<string> {
    const id = randomUUID();
    await this.#redis.run(grant, { id, uids, hashes, ttlMs: Math.ceil(ttlMs) });
    return id;
  }

  async allows(id: string, uid: string, hash: string): Promise<boolean> {
    return (await this.#redis.run(check, { id, uid, hash })) === 1;
  }
}
