import { type RedisConnection, type RoleName, Script } from "@muster/runtime";

import bootstrapLua from "./lua/bootstrap.lua";
import createLua from "./lua/create-token.lua";
import dropExpiredLua from "./lua/drop-expired-tokens.lua";
import findLua from "./lua/find-token.lua";
import getLua from "./lua/get-token.lua";
import listLua from "./lua/list-tokens.lua";
import revokeLua from "./lua/revoke-token.lua";

export type NewToken = { readonly name: string; readonly uid: string; readonly hash: string } & (
  | {
      /** A runbook token has a kind of its own, so that the first release does not take it for an unrestricted one. */
      readonly kind: "api" | "runbook";
      readonly role: RoleName;
      /** A Scope. As JSON, since Lua would turn an empty list into an object. */
      readonly scope?: string | undefined;
    }
  | {
      readonly kind: "join";
      readonly labels: Readonly<Record<string, string>>;
      readonly idPattern: string;
      readonly usesLeft: number | undefined;
      /** The context whose place it lets an agent take. The first release ignores this, and finds the id taken. */
      readonly contextUid?: string;
    }
);

export type StoredToken = NewToken & { readonly createdAt: number; readonly expiresAt?: number };

const bootstrap = new Script<{ token: NewToken; generation: number; ca: string; formerCas: readonly string[] }, null>(
  bootstrapLua,
).unreplicated();
const create = new Script<{ token: NewToken; ttlMs: number | undefined }, string>(createLua);
const find = new Script<{ hash: string }, [token: string, expired: number] | null>(findLua).unreplicated();
const get = new Script<{ name: string }, string | null>(getLua).unreplicated();
const list = new Script<object, string[]>(listLua).unreplicated();
const revoke = new Script<{ name: string }, null>(revokeLua);
const dropExpired = new Script<object, null>(dropExpiredLua);

/** API tokens and join tokens in Redis. */
export class TokenStore {
  readonly #redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.#redis = redis;
  }

  async bootstrap(
    { admin, generation = 0, formerCas = [] }: { admin: NewToken; generation?: number; formerCas?: readonly string[] },
    caFingerprint: string,
  ): Promise<void> {
    await this.#redis.run(bootstrap, { token: admin, generation, ca: caFingerprint, formerCas });
  }

  async create(token: NewToken, ttlMs: number | undefined): Promise<StoredToken> {
    return JSON.parse(await this.#redis.run(create, { token, ttlMs }));
  }

  async find(hash: string): Promise<(StoredToken & { readonly expired: boolean }) | undefined> {
    const reply = await this.#redis.run(find, { hash });
    return reply ? { ...JSON.parse(reply[0]), expired: reply[1] === 1 } : undefined;
  }

  async get(name: string): Promise<StoredToken | undefined> {
    const text = await this.#redis.run(get, { name });
    return text === null ? undefined : JSON.parse(text);
  }

  async list(): Promise<StoredToken[]> {
    return (await this.#redis.run(list, {})).map((text) => JSON.parse(text));
  }

  async revoke(name: string): Promise<void> {
    await this.#redis.run(revoke, { name });
  }

  async dropExpired(): Promise<void> {
    await this.#redis.run(dropExpired, {});
  }
}
