import {
  notOptions as _,
  guardMethods,
  invalid,
  type NotificationFormat,
  type Notification as NotificationMessage,
  type NotificationTopic,
} from "@muster/protocol";
import type { Connection } from "../connection.ts";
import { compact, toIsoTime } from "../fields.ts";
import { askAutomation, tooOld } from "./ask.ts";

export interface NotificationOptions {
  readonly url: string;
  readonly on: readonly NotificationTopic[];
  /** Default: json. */
  readonly format?: NotificationFormat | undefined;
}

/** A webhook. See Notification in the API. */
export interface Notification {
  readonly name: string;
  /** The rest of its URL may be a secret, and cannot be read again. */
  readonly origin: string;
  readonly on: readonly NotificationTopic[];
  readonly format: NotificationFormat;
  /** Whether its last attempt failed. */
  readonly failing: boolean;
  readonly failures: number;
  readonly error?: string;
  readonly waiting: number;
  readonly dropped: number;
  readonly deliveredAt?: string;
}

export class Notifications {
  readonly #connection: Connection;

  static {
    guardMethods(Notifications, { add: [_, { url: true, on: true, format: true }], list: [], test: [_], remove: [_] });
  }

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Stores a webhook, or replaces the one of that name. Returns the secret with which its messages are signed. */
  async add(name: string, { url, on, format }: NotificationOptions): Promise<string> {
    if (!Array.isArray(on)) throw invalid('on must be a list, such as ["failed"]');
    return (await askAutomation(this.#connection, "AddNotification", { name, url, on: [...on], format })).secret;
  }

  /** Sorted by name. */
  async list(): Promise<Notification[]> {
    const { automation } = this.#connection;
    const pages = this.#connection.allPages((pageToken, call) => automation.ListNotifications({ pageToken }, call));
    return (await pages.catch(tooOld)).flatMap(({ notifications }) => notifications.map(toNotification));
  }

  /** Sends one message, and rejects unless the receiver takes it. */
  async test(name: string): Promise<void> {
    await this.#connection.automation.TestNotification({ name }, this.#connection.options).catch(tooOld);
  }

  async remove(name: string): Promise<void> {
    await this.#connection.automation.RemoveNotification({ name }, this.#connection.options).catch(tooOld);
  }
}

function toNotification(message: NotificationMessage): Notification {
  const { name, origin, failures, waiting, dropped } = message;
  return compact<Notification>({
    name,
    origin,
    on: message.on as NotificationTopic[],
    format: message.format as NotificationFormat,
    failing: failures > 0,
    failures,
    error: message.error || undefined,
    waiting,
    dropped,
    deliveredAt: toIsoTime(message.deliveredAt),
  });
}
