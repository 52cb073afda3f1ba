import { fromMs, invalid, isPersonName, limits, MusterError, type SignInResponseInit } from "@muster/protocol";
import { describeHolder, detailsOf, type Handlers, roleNameOf } from "@muster/runtime";
import { checkedScope } from "@muster/targeting";
import type { AuditStore } from "./audit-store.ts";
import type { Credentials } from "./credentials.ts";
import { hashOf, newSecret, newUid, secretPrefixes } from "./secrets.ts";
import type { Holder, SessionKeys, SessionStore, StoredSession } from "./session-store.ts";
import { toSessionMessage } from "./sessions.ts";

/** The RPCs that make links and open sessions. */
export function signInHandlers(sessions: SessionStore, credentials: Credentials, audit: AuditStore, ttlMs: number) {
  /** The secret is handed out only once the log has the sign-in. */
  async function answer(secret: string, session: StoredSession, more: object = {}): Promise<SignInResponseInit> {
    const { id, name, role, scope, address } = session;
    const method = session.method.replace("SIGN_IN_METHOD_", "").toLowerCase();
    const details = detailsOf({ session: id, method, role, scope, ...more });
    await audit.record([{ who: describeHolder(name), address, action: "SignIn", details }]);
    return { secret, session: toSessionMessage(session) };
  }

  return {
    async CreateLink(_request, { caller, address }) {
      const maker = await credentials.of(caller);
      // Otherwise a script that got into the page could carry off a way to sign in.
      if ("method" in maker && maker.method !== "SIGN_IN_METHOD_DEVICE") {
        throw new MusterError("FAILED_PRECONDITION", "a browser's session cannot make links: use `muster console`");
      }
      const [secret, keys] = newKeys("link", address);
      const holder = { ...holderOf(maker), ["method" in maker ? "parentHash" : "tokenHash"]: maker.hash };
      const link = await sessions.open(
        { ...holder, ...keys, method: "SIGN_IN_METHOD_LINK", isLink: true },
        limits.linkMs,
      );
      return { secret, expiresAt: fromMs(link.expiresAt) };
    },

    async SignIn({ link, token: given }, { address }) {
      const [secret, keys] = newKeys("session", address);
      if (link) {
        const session = await sessions.redeem(hashOf(link), keys, ttlMs);
        if (session) return answer(secret, session);
        const advice = "make another with `muster console`";
        throw new MusterError("UNAUTHENTICATED", `the link has been used, or has expired: ${advice}`);
      }
      if (!given) throw invalid("give a link's secret or an API token");
      const token = await credentials.apiToken(given);
      const holder = { ...holderOf(token), tokenHash: token.hash };
      return answer(secret, await sessions.open({ ...holder, ...keys, method: "SIGN_IN_METHOD_TOKEN" }, ttlMs));
    },

    async OpenSession({ issuer, subject, name, group, method, address, ...given }) {
      const role = roleNameOf(given.role);
      if (role === undefined || !isPersonName(name)) throw invalid('a person needs a role, and a name with an "@"');
      const scope = JSON.stringify(checkedScope(given.scope, new Map()));
      // As long as a token's uid. A person's name can change, and another can take it, but a subject lasts.
      const uid = hashOf(JSON.stringify([issuer, subject])).slice(0, 24);
      const [secret, keys] = newKeys("session", address);
      const session = await sessions.open({ uid, name, role, scope, method, ...keys }, ttlMs);
      return answer(secret, session, { issuer, subject, group });
    },
  } satisfies Partial<Handlers<"SessionService">> & Handlers<"PersonService">;
}

function newKeys(kind: "link" | "session", address: string): [secret: string, keys: SessionKeys] {
  const secret = secretPrefixes[kind] + newSecret();
  return [secret, { id: newUid().slice(0, 16), hash: hashOf(secret), address }];
}

function holderOf({ uid, name, role, scope }: Holder): Holder {
  return { uid, name, role, scope };
}
