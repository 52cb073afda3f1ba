import { randomUUID } from "node:crypto";
import { type Delivery, limits } from "@muster/protocol";
import { type RedisConnection, type Retention, Script } from "@muster/runtime";
import beginSweepLua from "./lua/begin-sweep.lua";
import chargeLua from "./lua/charge.lua";
import checkLua from "./lua/check-rights.lua";
import checkUploaderLua from "./lua/check-uploader.lua";
import endSweepLua from "./lua/end-sweep.lua";
import grantLua from "./lua/grant.lua";
import holdLua from "./lua/hold-contents.lua";
import keepLua from "./lua/keep-contents.lua";
import noteUploaderLua from "./lua/note-uploader.lua";
import offerAgeLua from "./lua/offer-age.lua";
import releaseLua from "./lua/release-hold.lua";
import renewOfferLua from "./lua/renew-offer.lua";

/** The version of all the file service's keys. */
export const storeFormat = 1;

type Uid = string;
type MemberId = string;

export type Right =
  /** The agent may fetch the grant's contents, and the hash is among them. */
  | `fetch:${Uid}`
  | `content:${string}`
  /** The job's publisher offers this content. That gives no right to a stored copy, which may be another token's. */
  | `offered:${string}`
  /** This agent may deliver for this member. */
  | `deliver:${Uid}:${MemberId}`
  /** The token may read the grant's deliveries, and the member has one. */
  | `collect:${Uid}`
  | `delivery:${MemberId}`;

export interface Expired {
  readonly grants: string[];
  readonly hashes: string[];
}

const grant = new Script<{ id: string; rights: Right[]; hashes: string[]; sensitive: boolean }, null>(
  grantLua,
).newWork();
const charge = new Script<{ id: string; member: string; bytes: number; limit: number }, null>(chargeLua);
const check = new Script<{ id: string; rights: Right[] }, number>(checkLua).unreplicated();
const keep = new Script<{ hashes: string[] }, null>(keepLua);
const hold = new Script<{ id: string; hashes: string[] }, null>(holdLua).newWork();
const release = new Script<{ id: string }, null>(releaseLua);
const noteUploader = new Script<{ hash: string; token: string }, null>(noteUploaderLua);
const checkUploader = new Script<{ hashes: string[]; token: string }, string[]>(checkUploaderLua).unreplicated();
const renewOffer = new Script<{ id: string; member: string }, null>(renewOfferLua).unreplicated();
const offerAge = new Script<{ id: string; member: string }, number | null>(offerAgeLua).unreplicated();
const beginSweep = new Script<{ open: string[] } & Retention, [string[], string[]]>(beginSweepLua);
const endSweep = new Script<Expired, null>(endSweepLua);

/**
 * Who may do what with contents, and how long each is kept. Each publish gets a grant of its own, so a publish that is
 * refused adds no right to another job.
 */
export class FileStore {
  readonly #redis: RedisConnection;

  constructor(redis: RedisConnection) {
    this.#redis = redis;
  }

  /** Returns the new grant's id. */
  async grant(rights: Right[], hashes: string[], sensitive: boolean): Promise<string> {
    const id = randomUUID();
    await this.#redis.run(grant, { id, rights, hashes, sensitive });
    return id;
  }

  /** Adds a content to a grant that is not a sensitive job's. */
  async extend(id: string, hash: string): Promise<void> {
    await this.#redis.run(grant, { id, rights: [], hashes: [hash], sensitive: false });
  }

  /** `member` is empty for the offer of a push. */
  async renewOffer(id: string, member: MemberId): Promise<void> {
    await this.#redis.run(renewOffer, { id, member });
  }

  /** How long ago an offer was last renewed, if it ever was. */
  async offerAgeMs(id: string, member: MemberId): Promise<number | undefined> {
    return (await this.#redis.run(offerAge, { id, member })) ?? undefined;
  }

  async allows(id: string, ...rights: Right[]): Promise<boolean> {
    return (await this.#redis.run(check, { id, rights })) === 1;
  }

  /**
   * Throws once a member has sent more than it may. Bytes that are sent again after a broken link count again, so the
   * limit has a margin.
   */
  async charge({ grantId, memberId }: Delivery, bytes: number): Promise<void> {
    await this.#redis.run(charge, { id: grantId, member: memberId, bytes, limit: 2 * limits.fileBytes });
  }

  /** Restarts the retention time of these contents. */
  async keep(hashes: string[]): Promise<void> {
    await this.#redis.run(keep, { hashes });
  }

  async hold(id: string, hashes: string[]): Promise<void> {
    await this.#redis.run(hold, { id, hashes });
  }

  async release(id: string): Promise<void> {
    await this.#redis.run(release, { id });
  }

  async noteUploader(hash: string, token: string): Promise<void> {
    await this.#redis.run(noteUploader, { hash, token });
  }

  notUploadedBy(token: string, hashes: string[]): Promise<string[]> {
    return this.#redis.run(checkUploader, { hashes, token });
  }

  async sweep(
    open: string[],
    { retentionMs, sensitiveRetentionMs }: Retention,
    remove: (expired: Expired) => Promise<void>,
  ): Promise<void> {
    const [grants, hashes] = await this.#redis.run(beginSweep, { open, retentionMs, sensitiveRetentionMs });
    if (grants.length + hashes.length === 0) return;
    await remove({ grants, hashes });
    await this.#redis.run(endSweep, { grants, hashes });
  }
}
