import { randomUUID } from "node:crypto";
import { type RedisConnection, Script } from "@muster/runtime";
import claimLua from "../lua/claim-work.lua";
import countLua from "../lua/count-work.lua";
import enqueueLua from "../lua/enqueue-work.lua";
import releaseLua from "../lua/release-work.lua";
import { Clock } from "./clock.ts";

/** The version of all the automation service's keys. */
export const storeFormat = 1;

export type WorkKind = "execution" | "schedule" | "owner" | "notification" | "digest" | "presence" | "hold";

/** So many more items of each kind. */
export type Room = Partial<Record<WorkKind, number>>;

type Item = { kind: WorkKind; id: string };

/** How long after a replica has died another takes over its work. */
const leaseMs = 4000;

const claim = new Script<
  { replica: string; leaseMs: number; held: string[]; room: Room },
  [now: number, wall: number, claimed: string[], lost: string[], waitMs: number]
>(claimLua).unreplicated();
const release = new Script<Item & { replica: string; at: number | undefined }, null>(releaseLua).unreplicated();
const enqueue = new Script<Item & { afterMs: number }, null>(enqueueLua);
const count = new Script<object, [executions: number, schedules: number]>(countLua).unreplicated();

/** One replica's view of the queue of work. See work.lua. */
export class WorkStore {
  /** Set by each claim. */
  readonly clock = new Clock();
  readonly #redis: RedisConnection;
  readonly #replica = randomUUID();

  constructor(redis: RedisConnection) {
    this.#redis = redis;
  }

  async claim(held: string[], room: Room): Promise<{ claimed: string[]; lost: string[]; waitMs: number }> {
    const input = { replica: this.#replica, leaseMs, held, room };
    const [now, wall, claimed, lost, waitMs] = await this.#redis.run(claim, input);
    this.clock.set(now, wall);
    return { claimed, lost, waitMs };
  }

  async release(kind: WorkKind, id: string, at: number | undefined): Promise<void> {
    await this.#redis.run(release, { replica: this.#replica, kind, id, at });
  }

  async enqueue(kind: WorkKind, id: string, afterMs: number): Promise<void> {
    await this.#redis.run(enqueue, { kind, id, afterMs });
  }

  async counts(): Promise<{ executions: number; schedules: number }> {
    const [executions, schedules] = await this.#redis.run(count, {});
    return { executions, schedules };
  }
}
