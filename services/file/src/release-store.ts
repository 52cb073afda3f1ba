import { limits, version as ownVersion, type Release } from "@muster/protocol";
import { type RedisConnection, Script } from "@muster/runtime";
import listLua from "./lua/list-releases.lua";
import putLua from "./lua/put-release.lua";
import removeLua from "./lua/remove-releases.lua";

export interface NewRelease extends Omit<Release, "addedAt" | "own"> {
  /** Set if the mesh packed it: which build of that version it is. */
  readonly build?: string | undefined;
}

export type StoredRelease = NewRelease & { readonly addedAt: number };

const put = new Script<{ release: NewRelease; ownVersion: string; limit: number }, string>(putLua).newWork();
const remove = new Script<{ names: string[] }, null>(removeLua);
const list = new Script<object, string[]>(listLua).unreplicated();

export const nameOf = ({ version, arch }: NewRelease): string => `${version}/${arch}`;

/** The list of releases. Their archives are contents like any other. */
export class ReleaseStore {
  readonly #redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.#redis = redis;
  }

  async put(release: NewRelease): Promise<StoredRelease> {
    return JSON.parse(await this.#redis.run(put, { release, ownVersion, limit: limits.releases }));
  }

  async remove(releases: readonly NewRelease[]): Promise<void> {
    await this.#redis.run(remove, { names: releases.map(nameOf) });
  }

  async list(): Promise<StoredRelease[]> {
    return (await this.#redis.run(list, {})).map((text) => JSON.parse(text));
  }
}
