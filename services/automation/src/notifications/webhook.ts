import { createHmac, randomBytes } from "node:crypto";
import { describeError, excerpt } from "@muster/base";
import { version } from "@muster/protocol";
import type { Endpoint } from "./notification-store.ts";

const secretPrefix = "whsec_";
const timeoutMs = 15_000;

/** With these a receiver says that it will not take this message, though it may take others. */
const contentStatuses = [400, 413, 415, 422];

export const newSigningSecret = (): string => secretPrefix + randomBytes(32).toString("base64");

export interface Failure {
  /** For people. It has nothing of the URL but its host, and nothing that the receiver wrote. */
  readonly error: string;
  readonly isAboutContent: boolean;
}

/** Posts one message, signed as Standard Webhooks specifies. Returns nothing if the receiver took it. */
export async function post(
  { url, secret }: Endpoint,
  id: string,
  body: string,
  stop: AbortSignal,
): Promise<Failure | undefined> {
  const timestamp = Math.floor(Date.now() / 1000);
  const key = Buffer.from(secret.slice(secretPrefix.length), "base64");
  const headers = {
    "content-type": "application/json",
    "user-agent": `muster/${version}`,
    "webhook-id": id,
    "webhook-timestamp": String(timestamp),
    "webhook-signature": `v1,${createHmac("sha256", key).update(`${id}.${timestamp}.${body}`).digest("base64")}`,
  };
  const timeout = AbortSignal.timeout(timeoutMs);
  try {
    const signal = AbortSignal.any([stop, timeout]);
    const response = await fetch(url, { method: "POST", headers, body, redirect: "manual", signal });
    const { ok, status } = response;
    await response.body?.cancel().catch(() => {});
    if (ok) return undefined;
    const note = status >= 300 && status < 400 ? ", and redirects are not followed" : "";
    return { error: `the receiver answered ${status}${note}`, isAboutContent: contentStatuses.includes(status) };
  } catch (error) {
    stop.throwIfAborted();
    const cause =
      error instanceof Error && error.cause instanceof AggregateError ? error.cause.errors[0] : (error as Error).cause;
    const why = timeout.aborted ? `it did not answer within ${timeoutMs / 1000} s` : describeError(cause ?? error);
    return { error: excerpt(`cannot reach the receiver: ${why}`, 300), isAboutContent: false };
  }
}
