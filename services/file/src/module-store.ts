import type { Module } from "@muster/protocol";
import { type RedisConnection, Script } from "@muster/runtime";
import getLua from "./lua/get-module.lua";
import listLua from "./lua/list-modules.lua";
import putLua from "./lua/put-modules.lua";

type Source = { source: string; modules: [string, string][]; hashes: string[] };

const put = new Script<Source, number>(putLua).newWork();
const clear = new Script<Source, number>(putLua);
const get = new Script<{ name: string }, string | null>(getLua);
const list = new Script<{ prefix: string; after: string; count: number }, string[]>(listLua).unreplicated();

export const bundlesOf = (modules: readonly Module[]): string[] => [
  ...new Set(modules.flatMap(({ bundles }) => bundles)),
];

/** The catalogue of modules. */
export class ModuleStore {
  readonly #redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.#redis = redis;
  }

  /** Returns how many modules the source had before. */
  replace(source: string, modules: readonly Module[]): Promise<number> {
    const rows = modules.map((module): [string, string] => [module.name, JSON.stringify(module)]);
    return this.#redis.run(rows.length > 0 ? put : clear, { source, modules: rows, hashes: bundlesOf(modules) });
  }

  async get(name: string): Promise<Module | null> {
    return JSON.parse((await this.#redis.run(get, { name })) ?? "null");
  }

  async list(prefix: string, after: string, count: number): Promise<Module[]> {
    return (await this.#redis.run(list, { prefix, after, count })).map((text) => JSON.parse(text));
  }
}
