import { limits, type SignInMethod } from "@muster/protocol";
import { type RedisConnection, type RoleName, Script } from "@muster/runtime";
import dropExpiredLua from "./lua/drop-expired-sessions.lua";
import endLua from "./lua/end-sessions.lua";
import findLua from "./lua/find-session.lua";
import listOfLua from "./lua/list-sessions-of.lua";
import openLua from "./lua/open-session.lua";
import redeemLua from "./lua/redeem-link.lua";
import scanLua from "./lua/scan-sessions.lua";

/** Whose session it is, what it may do, and what it depends on. */
export interface Holder {
  /** A token's or a person's. All of one holder's sessions share it, and so own the same jobs. */
  readonly uid: string;
  readonly name: string;
  readonly role: RoleName;
  /** A Scope. As JSON, since Lua would turn an empty list into an object. */
  readonly scope?: string | undefined;
  /** The hash of the token that it came from, if any. */
  readonly tokenHash?: string | undefined;
  /** The hash of the session that it came from, if any. */
  readonly parentHash?: string | undefined;
}

/** What tells one of a holder's sessions from another. */
export interface SessionKeys {
  readonly id: string;
  readonly hash: string;
  readonly address: string;
}

export interface NewSession extends Holder, SessionKeys {
  readonly method: SignInMethod;
  /** Set until the link is used. Until then it is no session, and its secret authenticates nothing. */
  readonly isLink?: true;
}

export type StoredSession = NewSession & { readonly createdAt: number; readonly expiresAt: number };

type Bounds = { ttlMs: number; limit: number };
type Lookup = { readonly hash: string } | { readonly uid: string; readonly id: string };

const open = new Script<Bounds & { session: NewSession }, string>(openLua);
const redeem = new Script<Bounds & SessionKeys & { linkHash: string }, string | null>(redeemLua);
const find = new Script<Lookup, string | null>(findLua).unreplicated();
const listOf = new Script<{ uid: string }, string[]>(listOfLua).unreplicated();
const scan = new Script<{ cursor: string }, [string, string[]]>(scanLua).unreplicated();
const end = new Script<{ hashes: string[] }, null>(endLua);
const dropExpired = new Script<object, number>(dropExpiredLua);

const limit = limits.sessionsPerIdentity;

/** Sessions and links in Redis. It returns only those that work. */
export class SessionStore {
  readonly #redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.#redis = redis;
  }

  async open(session: NewSession, ttlMs: number): Promise<StoredSession> {
    return JSON.parse(await this.#redis.run(open, { session, ttlMs, limit }));
  }

  async redeem(linkHash: string, keys: SessionKeys, ttlMs: number): Promise<StoredSession | undefined> {
    const text = await this.#redis.run(redeem, { ...keys, linkHash, ttlMs, limit });
    return text === null ? undefined : JSON.parse(text);
  }

  async find(lookup: Lookup): Promise<StoredSession | undefined> {
    const text = await this.#redis.run(find, lookup);
    return text === null ? undefined : JSON.parse(text);
  }

  async listOf(uid: string): Promise<StoredSession[]> {
    return (await this.#redis.run(listOf, { uid })).map((text) => JSON.parse(text));
  }

  /** Unused links are included. */
  async list(): Promise<StoredSession[]> {
    // A scan may return an entry twice.
    const texts = new Set<string>();
    let cursor = "0";
    do {
      const [next, page] = await this.#redis.run(scan, { cursor });
      for (const text of page) texts.add(text);
      cursor = next;
    } while (cursor !== "0");
    return [...texts].map((text) => JSON.parse(text));
  }

  async end(sessions: readonly StoredSession[]): Promise<void> {
    await this.#redis.run(end, { hashes: sessions.map(({ hash }) => hash) });
  }

  async dropExpired(): Promise<void> {
    while ((await this.#redis.run(dropExpired, {})) === 1);
  }
}
