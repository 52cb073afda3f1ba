import type { HoldReactorRequest, HoldReactorResponse, Reactor, SaveProgressRequest } from "@muster/protocol";
import { pairsOf, type RedisConnection, Script } from "@muster/runtime";
import holdLua from "./lua/hold-reactor.lua";
import listLua from "./lua/list-reactors.lua";
import readLua from "./lua/read-progress.lua";
import removeLua from "./lua/remove-reactor.lua";
import saveLua from "./lua/save-progress.lua";

const hold = new Script<HoldReactorRequest & { address: string }, [number, string]>(holdLua);
const save = new Script<SaveProgressRequest, string[]>(saveLua);
const read = new Script<{ name: string; key: string; cursor: string }, [string, string[]]>(readLua).unreplicated();
const list = new Script<object, [string, number, string][]>(listLua).unreplicated();
const remove = new Script<{ name: string }, string[]>(removeLua);

/** Reactors' leases, progress and finalizers in Redis. */
export class ReactorStore {
  readonly #redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.#redis = redis;
  }

  async hold(request: HoldReactorRequest, from: string): Promise<HoldReactorResponse> {
    const [active, address] = await this.#redis.run(hold, { ...request, address: from });
    return { active: active === 1, address };
  }

  /** Returns the uids of the members that are now gone. */
  save(request: SaveProgressRequest): Promise<string[]> {
    return this.#redis.run(save, request);
  }

  async read(name: string, key: string, after: string): Promise<{ entries: Record<string, string>; cursor: string }> {
    const [cursor, flat] = await this.#redis.run(read, { name, key, cursor: after });
    return { entries: Object.fromEntries(pairsOf(flat)), cursor };
  }

  async list(): Promise<Reactor[]> {
    return (await this.#redis.run(list, {})).map(([name, active, address]) => ({
      name,
      active: active === 1,
      address,
    }));
  }

  /** Returns the uids of the members that are now gone. */
  remove(name: string): Promise<string[]> {
    return this.#redis.run(remove, { name });
  }
}
