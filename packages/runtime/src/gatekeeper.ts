import type * as grpc from "@grpc/grpc-js";
import { type AuthenticateRequestInit, hasCode, MusterError } from "@muster/protocol";
import { parseSubject } from "@muster/transport";
import { type Authenticate, behalfIn, type Caller, type Identified, type IncomingCall, roleNameOf } from "./caller.ts";
import { hostOf, Throttle } from "./throttle.ts";

/** For how long the context service's word on a token holds. */
export const recheckMs = 1000;

const failuresPerMinute = 30;
const mostRemembered = 10_000;

interface Verdict {
  readonly caller: Promise<Caller>;
  readonly at: number;
}

/** Finds out who is calling, and ends the open calls of whoever is no longer welcome. */
export class Gatekeeper {
  readonly #authenticate: Authenticate;
  readonly #failures = new Throttle(failuresPerMinute);
  readonly #joins: Throttle;
  /** By token. One that was good stays here, so that another's failures at the same address do not lock it out. */
  readonly #verdicts = new Map<string, Verdict>();
  readonly #open = new Map<string, { credential: AuthenticateRequestInit; ends: Set<(error: unknown) => void> }>();

  constructor(authenticate: Authenticate, joinsPerMinute = 600) {
    this.#authenticate = authenticate;
    this.#joins = new Throttle(joinsPerMinute);
  }

  /** By certificate if there is one, else by bearer token. */
  async identify(call: IncomingCall, address: string): Promise<Identified> {
    // grpc-js gives the certificate only if the CA signed it and it has not expired.
    const subject = parseSubject(call.getAuthContext().sslPeerCertificate?.subjectaltname ?? "");
    if (subject?.kind === "service") {
      return { peer: subject, caller: subject, address, ...(subject.name === "publisher" && behalfIn(call.metadata)) };
    }
    if (subject) {
      const credential = { memberUid: subject.uid };
      const caller: Caller = { ...subject, name: (await this.#authenticate(credential)).name };
      return { peer: caller, caller, address, credential };
    }
    const token = bearerOf(call.metadata);
    if (token === undefined) return { peer: { kind: "anonymous" }, caller: { kind: "anonymous" }, address };
    if (!this.#verdicts.has(token)) this.#demandTurn(address);
    const caller = await this.#holderOf(token).catch((error: unknown) => {
      this.noteFailure(address, error);
      throw error;
    });
    return { peer: caller, caller, address, credential: { token } };
  }

  admitJoin(address: string): void {
    this.#demandTurn(address);
    if (!this.#joins.take(hostOf(address))) {
      throw new MusterError(
        "RESOURCE_EXHAUSTED",
        `too many machines are joining from ${hostOf(address)}: try again soon`,
      );
    }
  }

  noteFailure(address: string, error: unknown): void {
    if (hasCode(error, "UNAUTHENTICATED")) this.#failures.take(hostOf(address));
  }

  /** Until the returned function is called, `end` is called if the credential stops working. */
  guard(credential: AuthenticateRequestInit, end: (error: unknown) => void): () => void {
    const key = credential.token ?? credential.memberUid ?? "";
    const open = this.#open.get(key) ?? { credential, ends: new Set() };
    this.#open.set(key, open);
    open.ends.add(end);
    return () => void (open.ends.delete(end) && open.ends.size === 0 && this.#open.delete(key));
  }

  /** While the context service is away, open calls go on. */
  async recheck(): Promise<void> {
    const checks = [...this.#open.values()].map(({ credential, ends }) =>
      this.#authenticate(credential).catch((error: unknown) => {
        if (hasCode(error, "UNAUTHENTICATED")) for (const end of ends) end(error);
      }),
    );
    await Promise.all(checks);
  }

  /** Has each token checked at its next call. */
  doubt(): void {
    for (const [token, { caller }] of this.#verdicts) this.#verdicts.set(token, { caller, at: -recheckMs });
  }

  #demandTurn(address: string): void {
    if (this.#failures.hasTurn(hostOf(address))) return;
    throw new MusterError(
      "RESOURCE_EXHAUSTED",
      `too many wrong tokens have come from ${hostOf(address)}: try again soon`,
    );
  }

  #holderOf(token: string): Promise<Caller> {
    const known = this.#verdicts.get(token);
    if (known && performance.now() - known.at < recheckMs) return known.caller;
    const caller = this.#authenticate({ token }).then(({ uid, name, role: given, scope }): Caller => {
      const role = roleNameOf(given);
      if (role === undefined)
        throw new MusterError("PERMISSION_DENIED", "the token has a role that this release lacks");
      return { kind: "token", uid, name, role, scope: scope ?? undefined };
    });
    if (this.#verdicts.size >= mostRemembered) this.#verdicts.clear();
    this.#verdicts.set(token, { caller, at: performance.now() });
    caller.catch((error: unknown) => {
      if (known && hasCode(error, "UNAVAILABLE")) this.#verdicts.set(token, { caller, at: -recheckMs });
      else this.#verdicts.delete(token);
    });
    return caller;
  }
}

function bearerOf(metadata: grpc.Metadata): string | undefined {
  const [header] = metadata.get("authorization");
  if (header === undefined) return undefined;
  const token = /^Bearer +(\S+) *$/i.exec(String(header))?.[1];
  if (token === undefined) throw new MusterError("UNAUTHENTICATED", 'the authorization header must be "Bearer TOKEN"');
  return token;
}
