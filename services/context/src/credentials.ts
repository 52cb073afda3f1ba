import { isDeepStrictEqual } from "node:util";
import { isPersonName, isRunbookScope, MusterError, unknownMachine } from "@muster/protocol";
import { type Authenticate, type Caller, expectCaller, toRole } from "@muster/runtime";
import type { MemberStore } from "./member-store.ts";
import { hashOf, secretPrefixes } from "./secrets.ts";
import type { SessionStore, StoredSession } from "./session-store.ts";
import type { StoredToken, TokenStore } from "./token-store.ts";

export type ApiToken = StoredToken & { readonly kind: "api" | "runbook" };

const refusal = (reason: string): MusterError => new MusterError("UNAUTHENTICATED", reason);
const signedOut = (): MusterError => refusal("the session has expired or was revoked: sign in again");

/** Finds the token, the session or the member that a credential stands for, or says why there is none. */
export class Credentials {
  readonly #tokens: TokenStore;
  readonly #sessions: SessionStore;
  readonly #members: MemberStore;

  constructor(tokens: TokenStore, sessions: SessionStore, members: MemberStore) {
    this.#tokens = tokens;
    this.#sessions = sessions;
    this.#members = members;
  }

  readonly authenticate: Authenticate = async ({ token: secret = "", memberUid }) => {
    if (memberUid !== undefined) {
      const [standing, name] = await this.#members.standingOf(memberUid);
      if (standing === "removed") throw refusal("this machine has been removed from the mesh");
      if (name === undefined) throw unknownMachine();
      return { uid: memberUid, name, role: "ROLE_UNSPECIFIED", scope: null, sessionId: "" };
    }
    const session = secret.startsWith(secretPrefixes.session) ? await this.#session(secret) : undefined;
    const holder = session ?? (await this.apiToken(secret));
    const scope = JSON.parse(holder.scope ?? "null");
    const role = isRunbookScope(scope) ? "ROLE_UNSPECIFIED" : toRole(holder.role);
    return { uid: holder.uid, name: holder.name, role, scope, sessionId: session?.id ?? "" };
  };

  async apiToken(secret: string): Promise<ApiToken> {
    if (secret.startsWith("muster-join.")) throw refusal("that is a join token, and this call needs an API token");
    const token = await this.#tokens.find(hashOf(secret));
    if (token === undefined || token.kind === "join")
      throw refusal("the token is unknown: it was revoked, or belongs to another mesh");
    if (token.expired) throw refusal(`the token ${token.name} has expired`);
    return token;
  }

  /** The record of a caller who has been authenticated. That was up to a second ago, so the record may have gone. */
  async of(caller: Caller): Promise<ApiToken | StoredSession> {
    const { name, uid, sessionId } = expectCaller(caller, "token");
    if (sessionId) {
      const session = await this.#sessions.find({ uid, id: sessionId });
      if (session === undefined) throw signedOut();
      return session;
    }
    const token = await this.#tokens.get(name);
    if (token?.uid !== uid || token.kind === "join") throw refusal(`the token ${name} has been revoked`);
    return token;
  }

  /** Whether a caller of long ago could still make the same call: its token works, or the person is signed in. */
  async stillHolds(caller: Caller): Promise<boolean> {
    const { name, uid, role, scope } = expectCaller(caller, "token");
    if (isPersonName(name)) {
      const sessions = await this.#sessions.listOf(uid);
      return sessions.some((its) => its.role === role && isDeepStrictEqual(its.scope && JSON.parse(its.scope), scope));
    }
    const token = await this.#tokens.get(name);
    return token?.uid === uid && (await this.#tokens.find(token.hash))?.expired === false;
  }

  async #session(secret: string): Promise<StoredSession> {
    const session = await this.#sessions.find({ hash: hashOf(secret) });
    if (session === undefined) throw signedOut();
    return session;
  }
}
