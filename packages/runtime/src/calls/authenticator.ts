import { type AuthenticateRequestInit, hasCode, isRunbookScope, MusterError } from "@muster/protocol";
import { type Authenticate, type Caller, delegatedCaller, type Identified, roleNameOf } from "./caller.ts";
import type { IncomingCall } from "./incoming-call.ts";
import { hostOf, Throttle } from "./throttle.ts";

/** How long the context service's answer about a token is cached. */
export const recheckMs = 1000;

const failuresPerMinute = 30;
const maxCachedTokens = 10_000;

interface CachedCaller {
  readonly caller: Promise<Caller>;
  readonly at: number;
}

/** Finds out who is calling, and ends the open streams of a credential that has stopped working. */
export class Authenticator {
  readonly #authenticate: Authenticate;
  readonly #failures = new Throttle(failuresPerMinute);
  readonly #joins: Throttle;
  /**
   * By token. A good token stays after its answer is stale, so that wrong tokens from its address do not lock it out.
   */
  readonly #cache = new Map<string, CachedCaller>();
  readonly #watched = new Map<string, { credential: AuthenticateRequestInit; ends: Set<(error: unknown) => void> }>();

  constructor(authenticate: Authenticate, joinsPerMinute = 600) {
    this.#authenticate = authenticate;
    this.#joins = new Throttle(joinsPerMinute);
  }

  /** By certificate if there is one, else by bearer token. */
  async identify({ address, header, certificateSubject }: IncomingCall): Promise<Identified> {
    const subject = certificateSubject?.();
    if (subject?.kind === "service") {
      const actsForOthers = subject.name === "publisher" || subject.name === "automation";
      return { peer: subject, caller: subject, address, ...(actsForOthers && delegatedCaller(header)) };
    }
    if (subject) {
      const credential = { memberUid: subject.uid };
      const caller: Caller = { ...subject, name: (await this.#authenticate(credential)).name };
      return { peer: caller, caller, address, credential };
    }
    const token = bearerOf(header("authorization"));
    if (token === undefined) return { peer: { kind: "anonymous" }, caller: { kind: "anonymous" }, address };
    if (!this.#cache.has(token)) this.#checkFailureLimit(address);
    const caller = await this.#holderOf(token).catch((error: unknown) => {
      this.countFailure(address, error);
      throw error;
    });
    return { peer: caller, caller, address, credential: { token } };
  }

  /** For a call whose request holds a secret. */
  admit(address: string, throttle: "joins" | "secrets"): void {
    this.#checkFailureLimit(address);
    if (throttle === "joins" && !this.#joins.take(hostOf(address))) {
      throw new MusterError(
        "RESOURCE_EXHAUSTED",
        `too many machines are joining from ${hostOf(address)}: try again soon`,
      );
    }
  }

  countFailure(address: string, error: unknown): void {
    if (hasCode(error, "UNAUTHENTICATED")) this.#failures.take(hostOf(address));
  }

  /** Until the returned function is called, `end` is called if the credential stops working. */
  watch(credential: AuthenticateRequestInit, end: (error: unknown) => void): () => void {
    const key = credential.token ?? credential.memberUid ?? "";
    const watched = this.#watched.get(key) ?? { credential, ends: new Set() };
    this.#watched.set(key, watched);
    watched.ends.add(end);
    return () => void (watched.ends.delete(end) && watched.ends.size === 0 && this.#watched.delete(key));
  }

  /** Checks the credential of every watched stream. While the context service is down, the streams go on. */
  async recheck(): Promise<void> {
    const checks = [...this.#watched.values()].map(({ credential, ends }) =>
      this.#authenticate(credential).catch((error: unknown) => {
        if (hasCode(error, "UNAUTHENTICATED")) for (const end of ends) end(error);
      }),
    );
    await Promise.all(checks);
  }

  /** Has each token checked at its next call. */
  expireCache(): void {
    for (const [token, { caller }] of this.#cache) this.#cache.set(token, { caller, at: -recheckMs });
  }

  #checkFailureLimit(address: string): void {
    if (this.#failures.hasToken(hostOf(address))) return;
    throw new MusterError(
      "RESOURCE_EXHAUSTED",
      `too many wrong tokens have come from ${hostOf(address)}: try again soon`,
    );
  }

  #holderOf(token: string): Promise<Caller> {
    const known = this.#cache.get(token);
    if (known && performance.now() - known.at < recheckMs) return known.caller;
    const caller = this.#authenticate({ token }).then(({ uid, name, role: given, scope, sessionId }): Caller => {
      const role = isRunbookScope(scope) ? "operator" : roleNameOf(given);
      if (role === undefined)
        throw new MusterError("PERMISSION_DENIED", "the token has a role that this release lacks");
      return { kind: "token", uid, name, role, scope: scope ?? undefined, sessionId: sessionId || undefined };
    });
    if (this.#cache.size >= maxCachedTokens) this.#cache.clear();
    this.#cache.set(token, { caller, at: performance.now() });
    caller.catch((error: unknown) => {
      if (known && hasCode(error, "UNAVAILABLE")) this.#cache.set(token, { caller, at: -recheckMs });
      else this.#cache.delete(token);
    });
    return caller;
  }
}

function bearerOf(header: string | undefined): string | undefined {
  if (header === undefined) return undefined;
  const token = /^Bearer +(\S+) *$/i.exec(header)?.[1];
  if (token === undefined) throw new MusterError("UNAUTHENTICATED", 'the authorization header must be "Bearer TOKEN"');
  return token;
}
