import { meshTooOld } from "@muster/protocol";
import { type Logger, type RedisConnection, Script, wakeChannel } from "@muster/runtime";
import upgradeLua from "./lua/upgrade-store.lua";

type Stage = "old" | "indexing" | "done";

const step = new Script<{ raise: boolean; index: boolean }, Stage>(upgradeLua);
const look = new Script<object, Stage>(upgradeLua).unreplicated();

/**
 * Takes the first release's store to today's format, when something first needs that. Until then, replicas of both
 * releases can share the store, and an operator can go back.
 */
export class StoreUpgrade {
  readonly #redis: RedisConnection;
  readonly #log: Logger;

  constructor(redis: RedisConnection, log: Logger) {
    this.#redis = redis;
    this.#log = log;
  }

  stage(): Promise<Stage> {
    return this.#redis.run(look, {});
  }

  /** Raises the format, or throws if an older replica is running. `need` names what calls for it. */
  async begin(need: string): Promise<Stage> {
    const stage = await this.stage();
    if (stage !== "old") return stage;
    if ((await this.#redis.countOtherReleases(wakeChannel)) > 0) throw meshTooOld(need);
    this.#log.info({ need }, "raising the format of its keys: the first release can no longer open them");
    return this.#redis.run(step, { raise: true, index: false });
  }

  /** As `begin`, and then waits until every job is indexed. */
  async finish(need: string, signal: AbortSignal): Promise<void> {
    if ((await this.begin(need)) !== "done") await this.#index(signal);
  }

  /** Finishes an upgrade that any replica has begun. */
  async resume(signal: AbortSignal): Promise<void> {
    if ((await this.stage()) === "indexing") await this.#index(signal);
  }

  async #index(signal: AbortSignal): Promise<void> {
    while ((await this.#redis.run(step, { raise: false, index: true })) === "indexing") signal.throwIfAborted();
  }
}
