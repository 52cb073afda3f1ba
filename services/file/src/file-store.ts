import { randomUUID } from "node:crypto";
import { type RedisConnection, Script } from "@muster/runtime";
import beginSweepLua from "./lua/begin-sweep.lua";
import checkLua from "./lua/check-rights.lua";
import endSweepLua from "./lua/end-sweep.lua";
import grantLua from "./lua/grant.lua";
import keepLua from "./lua/keep-contents.lua";

/** The version of all the file service's keys. */
export const storeFormat = 1;

type Uid = string;
type MemberId = string;

export type Right =
  /** This agent may fetch the grant's contents, of which this is one. */
  | `fetch:${Uid}`
  | `content:${string}`
  /** This agent may deliver for this member. */
  | `deliver:${Uid}:${MemberId}`
  /** This token may read deliveries, of which this member has one. */
  | `collect:${Uid}`
  | `delivery:${MemberId}`;

export interface Expired {
  readonly grants: string[];
  readonly hashes: string[];
}

const grant = new Script<{ id: string; rights: Right[]; hashes: string[] }, null>(grantLua);
const check = new Script<{ id: string; rights: Right[] }, number>(checkLua);
const keep = new Script<{ hashes: string[] }, null>(keepLua);
const beginSweep = new Script<{ open: string[]; retentionMs: number }, [string[], string[]]>(beginSweepLua);
const endSweep = new Script<Expired, null>(endSweepLua);

/** Who may do what with contents, and how long each is kept. Each publish gets a grant of its own, so one that is refused widens no other. */
export class FileStore {
  readonly #redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.#redis = redis;
  }

  /** Returns the new grant's id. */
  async grant(rights: Right[], hashes: string[]): Promise<string> {
    const id = randomUUID();
    await this.#redis.run(grant, { id, rights, hashes });
    return id;
  }

  async allows(id: string, ...rights: Right[]): Promise<boolean> {
    return (await this.#redis.run(check, { id, rights })) === 1;
  }

  /** After this, none of them is deleted for the retention time. */
  async keep(hashes: string[]): Promise<void> {
    await this.#redis.run(keep, { hashes });
  }

  async sweep(open: string[], retentionMs: number, remove: (expired: Expired) => Promise<void>): Promise<void> {
    const [grants, hashes] = await this.#redis.run(beginSweep, { open, retentionMs });
    if (grants.length + hashes.length === 0) return;
    await remove({ grants, hashes });
    await this.#redis.run(endSweep, { grants, hashes });
  }
}
