import { limits } from "@muster/protocol";
import type { Dependencies } from "../dependencies.ts";
import { actingFor, ownCaller } from "../peers.ts";
import type { Claim, Driver } from "../work/worker.ts";
import { bodyOf, type Message } from "./body.ts";
import type { StoredNotification } from "./notification-store.ts";
import { post } from "./webhook.ts";

const firstRetryMs = 1000;
const longestRetryMs = 5 * 60_000;

/** Sends each notification's messages, one at a time and oldest first. One leaves its outbox only after it was taken. */
export class Sender implements Driver {
  readonly #deps: Dependencies;
  #console = { url: "", askedAt: Number.NEGATIVE_INFINITY };

  constructor(deps: Dependencies) {
    this.#deps = deps;
  }

  async drive(name: string, { signal }: Claim): Promise<number | undefined> {
    const { notifications, clock, log } = this.#deps;
    for (;;) {
      const notification = await notifications.get(name);
      const message = notification?.oldest;
      if (!message) return undefined;
      if (clock.now - message.storedAt > limits.messageAgeMs) {
        log.warn({ notification: name, message: message.id }, "gave up a message that could not be sent for days");
        await notifications.recordDelivery(name, message.text, { outcome: "dropped" });
      } else if (clock.now < notification.retryAt) return notification.retryAt;
      else await this.send(notification, message, signal);
    }
  }

  /** Makes one attempt, and records it. Returns why it failed, if it did. */
  async send(
    notification: StoredNotification,
    message: Message & { readonly text?: string },
    signal: AbortSignal,
  ): Promise<string | undefined> {
    const { notifications, clock, observer, log } = this.#deps;
    const { name, format, failures } = notification;
    const body = bodyOf(message, format, await this.#consoleUrl(signal));
    const failure = await post(notifications.endpointOf(notification), message.id, body, signal);
    observer?.messageSent(failure ? "failed" : "delivered");
    if (!failure) return void (await notifications.recordDelivery(name, message.text, { outcome: "delivered" }));
    const { error, isAboutContent } = failure;
    if (error !== notification.error) log.warn({ notification: name }, `cannot send a message: ${error}`);
    const retryAt = clock.now + Math.min(firstRetryMs * 2 ** failures, longestRetryMs);
    await notifications.recordDelivery(name, message.text, {
      outcome: isAboutContent ? "refused" : "failed",
      error,
      retryAt,
    });
    return error;
  }

  /** A message matters most when something is down, so it does not wait for the publisher. */
  async #consoleUrl(signal: AbortSignal): Promise<string> {
    if (performance.now() - this.#console.askedAt < 60_000) return this.#console.url;
    const options = { ...actingFor({ caller: ownCaller, signal }), timeoutMs: 2000 };
    const health = await this.#deps.peers.publisher.GetHealth({}, options).catch(() => undefined);
    if (health) this.#console = { url: health.consoleUrl, askedAt: performance.now() };
    return this.#console.url;
  }
}
