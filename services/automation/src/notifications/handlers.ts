import { quote } from "@muster/base";
import {
  checkName,
  fromMs,
  invalid,
  MusterError,
  type NotificationInit,
  notificationFormats,
  notificationTopics,
} from "@muster/protocol";
import { byKey, type Handlers, pageOf } from "@muster/runtime";
import type { Dependencies } from "../dependencies.ts";
import { newMessageId } from "./events.ts";
import { noSuchNotification, type StoredNotification } from "./notification-store.ts";
import type { Sender } from "./sender.ts";
import { newSigningSecret } from "./webhook.ts";

const urlLength = 2048;

export function notificationHandlers({ notifications, clock }: Dependencies, sender: Sender) {
  async function get(name: string): Promise<StoredNotification> {
    const notification = await notifications.get(name);
    if (notification === undefined) throw noSuchNotification(name);
    return notification;
  }

  return {
    async AddNotification({ name, url, on: topics, format }) {
      checkName("the notification's name", name);
      if (topics.length === 0) throw invalid(`say what to tell of: ${notificationTopics.join(", ")}`);
      const on = [...new Set(topics)].map((topic) => oneOf(notificationTopics, topic));
      const record = { name, on, format: oneOf(notificationFormats, format || "json"), origin: originOf(url) };
      const earlier = await notifications.get(name);
      const secret = earlier ? notifications.endpointOf(earlier).secret : newSigningSecret();
      await notifications.put(record, { url, secret });
      return { notification: toMessage(await get(name)), secret };
    },

    async ListNotifications(request) {
      const nameOf = ({ name }: StoredNotification): string => name;
      const { page, nextPageToken } = pageOf((await notifications.list()).sort(byKey(nameOf)), request, nameOf);
      return { notifications: page.map(toMessage), nextPageToken };
    },

    async TestNotification({ name }, { signal }) {
      const message = { id: newMessageId(), at: clock.wall, event: { type: "test", notification: name } as const };
      const error = await sender.send(await get(name), message, signal);
      if (error) throw new MusterError("FAILED_PRECONDITION", `the test of the notification ${name} failed: ${error}`);
      return {};
    },

    async RemoveNotification({ name }) {
      await notifications.remove(name);
      return {};
    },
  } satisfies Partial<Handlers<"AutomationService">>;
}

function oneOf<Word extends string>(words: readonly Word[], given: string): Word {
  const word = words.find((each) => each === given);
  if (word === undefined) throw invalid(`${quote(given)} is not one of ${words.join(", ")}`);
  return word;
}

/** No refusal repeats the URL, which may be a secret. */
function originOf(text: string): string {
  const url = text.length <= urlLength ? URL.parse(text) : null;
  if (!url || !["http:", "https:"].includes(url.protocol)) {
    throw invalid(`the URL must begin with https:// or http://, and have at most ${urlLength} characters`);
  }
  if (url.username || url.password)
    throw invalid("the URL cannot have a user or a password: check the signature instead");
  return url.origin;
}

function toMessage(notification: StoredNotification): NotificationInit {
  const { name, origin, on, format, waiting, failures, error, deliveredAt, dropped } = notification;
  return { name, origin, on: [...on], format, waiting, failures, error, deliveredAt: fromMs(deliveredAt), dropped };
}
