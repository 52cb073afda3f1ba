import { quote } from "@muster/base";
import { limits, MusterError, type NotificationFormat, type NotificationTopic } from "@muster/protocol";
import { type DataKey, pairsOf, type RedisConnection, Script } from "@muster/runtime";
import flushLua from "../lua/flush-digest.lua";
import putLua from "../lua/put-notification.lua";
import readLua from "../lua/read-notifications.lua";
import deliveryLua from "../lua/record-delivery.lua";
import presenceLua from "../lua/record-presence.lua";
import removeLua from "../lua/remove-notification.lua";
import type { Message } from "./body.ts";
import type { DigestEvent, Notice } from "./events.ts";

export interface Endpoint {
  readonly url: string;
  readonly secret: string;
}

export interface NotificationRecord {
  readonly name: string;
  readonly on: readonly NotificationTopic[];
  readonly format: NotificationFormat;
  readonly origin: string;
  /** An Endpoint, encrypted. */
  readonly endpoint: string;
}

export interface StoredNotification extends NotificationRecord {
  readonly waiting: number;
  readonly failures: number;
  readonly error: string | undefined;
  /** On the steady clock. */
  readonly retryAt: number;
  readonly deliveredAt: number | undefined;
  readonly dropped: number;
  /** The next message to send, if the notification was read by its name. `text` is how it is stored. */
  readonly oldest: (Message & { readonly storedAt: number; readonly text: string }) | undefined;
}

export type Delivery =
  | { readonly outcome: "delivered" | "dropped" }
  /** A message that has "failed" stays first. One that was "refused" for its content goes behind the others. */
  | { readonly outcome: "failed" | "refused"; readonly error: string; readonly retryAt: number };

export interface Digest {
  readonly kind: string;
  readonly type: DigestEvent["type"];
  readonly notice: Omit<Notice, "event">;
  readonly quietMs: number;
  readonly longestMs: number;
}

type PresencePage = { from: string; cursor: string; changes: readonly (readonly [kind: string, id: string])[] };

const put = new Script<{ name: string; record: string; limit: number }, null>(putLua).newWork();
const remove = new Script<{ name: string }, number>(removeLua);
const read = new Script<{ name?: string }, [string, string[], number, string | null][]>(readLua).unreplicated();
const delivery = new Script<Delivery & { name: string; message: string | undefined }, null>(deliveryLua).unreplicated();
const flush = new Script<Digest & { maxNames: number; limit: number }, number | null>(flushLua);
const presence = new Script<PresencePage, string>(presenceLua);

export function noSuchNotification(name: string): MusterError {
  return new MusterError("NOT_FOUND", `there is no notification ${quote(name)}: see \`muster notify list\``);
}

/** Notifications, their outboxes, and the digests that fold many events into one message. */
export class NotificationStore {
  readonly #redis: RedisConnection;
  readonly #key: DataKey;

  constructor(redis: RedisConnection, key: DataKey) {
    this.#redis = redis;
    this.#key = key;
  }

  async put(given: Omit<NotificationRecord, "endpoint">, endpoint: Endpoint): Promise<void> {
    const { name } = given;
    const record = { ...given, endpoint: this.#key.encryptJson(`notification ${name}`, endpoint) };
    await this.#redis.run(put, { name, record: JSON.stringify(record), limit: limits.notifications });
  }

  endpointOf({ name, endpoint }: NotificationRecord): Endpoint {
    return this.#key.decryptJson(`notification ${name}`, endpoint);
  }

  async get(name: string): Promise<StoredNotification | undefined> {
    return (await this.#read({ name }))[0];
  }

  list(): Promise<StoredNotification[]> {
    return this.#read({});
  }

  async remove(name: string): Promise<void> {
    if (!(await this.#redis.run(remove, { name }))) throw noSuchNotification(name);
  }

  /** `message` is absent for a test. */
  async recordDelivery(name: string, message: string | undefined, outcome: Delivery): Promise<void> {
    await this.#redis.run(delivery, { name, message, ...outcome });
  }

  /** Returns when to ask again, if the digest is not ready. */
  async flush(digest: Digest): Promise<number | undefined> {
    return (await this.#redis.run(flush, { ...digest, maxNames: 1000, limit: limits.waitingMessages })) ?? undefined;
  }

  /** Returns the stored cursor. The page is taken only if that was its `from`. */
  recordPresence(page: PresencePage): Promise<string> {
    return this.#redis.run(presence, page);
  }

  async #read(input: { name?: string }): Promise<StoredNotification[]> {
    return (await this.#redis.run(read, input)).map(([record, flat, waiting, text]) => {
      const { failures, error, retryAt, deliveredAt, dropped } = Object.fromEntries(pairsOf(flat));
      const message = text ? JSON.parse(text) : undefined;
      return {
        ...JSON.parse(record),
        waiting,
        failures: Number(failures ?? 0),
        error,
        retryAt: Number(retryAt ?? 0),
        deliveredAt: deliveredAt && Number(deliveredAt),
        dropped: Number(dropped ?? 0),
        oldest: message && { ...message, event: JSON.parse(message.event), text },
      };
    });
  }
}
