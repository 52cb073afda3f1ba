import { quote } from "@muster/base";
import { fromMs, invalid, MusterError, type RevokeSessionRequest, type SessionInit } from "@muster/protocol";
import { byKey, type Caller, expectCaller, type Handlers, isAdminWithNoScope, pageOf, toRole } from "@muster/runtime";
import { isSecret } from "./secrets.ts";
import type { SessionStore, StoredSession } from "./session-store.ts";

/** The RPCs that list and end sessions. */
export function sessionHandlers(sessions: SessionStore) {
  async function visibleTo(caller: Caller): Promise<StoredSession[]> {
    const { uid } = expectCaller(caller, "token");
    return (await sessions.list()).filter((session) => isAdminWithNoScope(caller) || session.uid === uid);
  }

  return {
    async ListSessions(request, { caller }) {
      const idOf = ({ id }: StoredSession): string => id;
      const all = (await visibleTo(caller)).filter(({ isLink }) => !isLink);
      const { page, nextPageToken } = pageOf(all.sort(byKey(idOf)), request, idOf);
      return { sessions: page.map(toSessionMessage), nextPageToken };
    },

    async RevokeSession(request, { caller }) {
      const chosen = choose(await visibleTo(caller), request, expectCaller(caller, "token").sessionId);
      await sessions.end(chosen);
      return { sessions: chosen.filter(({ isLink }) => !isLink).map(toSessionMessage) };
    },
  } satisfies Partial<Handlers<"SessionService">>;
}

/** A name also stands for the links that have yet to be used. */
function choose(
  all: StoredSession[],
  { id = "", name }: RevokeSessionRequest,
  own: string | undefined,
): StoredSession[] {
  if (isSecret(name ?? id)) throw invalid("give an id or a name, as `muster session list` shows them");
  if (name !== undefined) {
    const named = all.filter((session) => session.name === name);
    if (named.length === 0) throw new MusterError("NOT_FOUND", `${quote(name)} has no session`);
    return named;
  }
  const prefix = id || own;
  if (prefix === undefined) throw invalid("this call carries a token and no session, so name the session to end");
  const found = all.filter((session) => !session.isLink && session.id.startsWith(prefix));
  if (found.length === 0) throw new MusterError("NOT_FOUND", `there is no session ${quote(prefix)}`);
  if (found.length > 1) throw invalid(`several sessions have an id that begins with ${prefix}: give more digits`);
  return found;
}

export function toSessionMessage(session: StoredSession): SessionInit {
  const { id, name, method, role, scope, address, createdAt, expiresAt } = session;
  const times = { createdAt: fromMs(createdAt), expiresAt: fromMs(expiresAt) };
  return { id, name, method, role: toRole(role), scope: JSON.parse(scope ?? "null"), address, ...times };
}
