import { type RedisConnection, Script } from "@muster/runtime";
import appendLua from "./lua/append-recording.lua";
import expireLua from "./lua/expire-recordings.lua";
import readLua from "./lua/read-recording.lua";

/** How far a recording reaches. */
export interface Head {
  readonly parts: number;
  readonly bytes: number;
  /** In the tunnel's output. */
  readonly offset: number;
  readonly atMs: number;
  readonly hasGap: boolean;
}

type Part = { id: string; sha256: string; head: Head; retentionMs: number };

const append = new Script<Part, number>(appendLua);
const read = new Script<{ id: string; withParts: boolean }, [string, string[]] | null>(readLua).unreplicated();
const expire = new Script<{ deleted: string[] }, string[]>(expireLua);

/** Which parts each recording is made of. */
export class RecordingStore {
  readonly #redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.#redis = redis;
  }

  async headOf(id: string): Promise<Head | undefined> {
    const found = await this.#redis.run(read, { id, withParts: false });
    return found ? JSON.parse(found[0]) : undefined;
  }

  async partsOf(id: string): Promise<string[] | undefined> {
    return (await this.#redis.run(read, { id, withParts: true }))?.[1];
  }

  /** Returns false if the head is out of date. */
  async append(part: Part): Promise<boolean> {
    return (await this.#redis.run(append, part)) === 1;
  }

  /** Calls `remove` for each recording whose time is up, and then forgets it. */
  async expire(remove: (id: string) => Promise<void>): Promise<void> {
    let deleted: string[] = [];
    do {
      deleted = await this.#redis.run(expire, { deleted });
      for (const id of deleted) await remove(id);
    } while (deleted.length > 0);
  }
}
