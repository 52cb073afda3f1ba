import { randomBytes } from "node:crypto";
import {
  checkLabels,
  checkName,
  type Duration,
  fromMs,
  invalid,
  MusterError,
  type TokenInit,
  toMs,
  unknownMachine,
} from "@muster/protocol";
import {
  type Authenticate,
  byKey,
  expectCaller,
  type Handlers,
  type Logger,
  pageOf,
  roleNameOf,
  toRole,
} from "@muster/runtime";
import { formatJoinToken, type JoinToken } from "@muster/transport";
import type { Directory } from "./directory.ts";
import { checkIdPattern } from "./join.ts";
import type { MemberStore } from "./member-store.ts";
import { checkedScope } from "./scopes.ts";
import { hashOf, newApiToken, newSecret, newUid } from "./secrets.ts";
import type { StoredToken, TokenStore } from "./token-store.ts";

const defaultJoinTtlMs = 3_600_000;
const maxTtlMs = 3650 * 86_400_000;

export function tokenHandlers(tokens: TokenStore, directory: Directory, mesh: Omit<JoinToken, "secret">, log: Logger) {
  return {
    async WhoAmI(_request, { caller }) {
      const { name, uid } = expectCaller(caller, "token");
      const token = await tokens.get(name);
      // The caller was authenticated up to a second ago, and another token may have its name by now.
      if (token?.uid !== uid) throw new MusterError("UNAUTHENTICATED", `the token ${name} has been revoked`);
      return { token: toMessage(token), address: mesh.address };
    },

    async CreateApiToken({ name, role: asked, ttl, scope: given }) {
      checkName("the token's name", name);
      const role = roleNameOf(asked);
      if (role === undefined) throw invalid("an API token needs a role: admin, operator or viewer");
      await directory.refresh();
      const scope = JSON.stringify(checkedScope(given, directory));
      const secret = newApiToken();
      const token = await tokens.create(
        { kind: "api", name, uid: newUid(), hash: hashOf(secret), role, scope },
        ttlMsOf(ttl),
      );
      log.info({ token: name, role }, "made an API token");
      return { secret, token: toMessage(token) };
    },

    async CreateJoinToken({ name: asked, labels, idPattern, ttl, uses }) {
      const name = asked || `join-${randomBytes(4).toString("hex")}`;
      checkName("the token's name", name);
      checkLabels(labels);
      checkIdPattern(idPattern);
      const secret = newSecret();
      const token = await tokens.create(
        { kind: "join", name, uid: newUid(), hash: hashOf(secret), labels, idPattern, usesLeft: uses || undefined },
        ttlMsOf(ttl) ?? defaultJoinTtlMs,
      );
      log.info({ token: name }, "made a join token");
      return { secret: formatJoinToken({ ...mesh, secret }), token: toMessage(token) };
    },

    async ListTokens(request) {
      const nameOf = (token: StoredToken): string => token.name;
      const { page, nextPageToken } = pageOf((await tokens.list()).sort(byKey(nameOf)), request, nameOf);
      return { tokens: page.map(toMessage), nextPageToken };
    },

    async RevokeToken({ name }) {
      // The message must not repeat a secret that was given in place of its name.
      if (/^muster-(api|join)\./.test(name)) throw invalid("give the token's name, as `muster token list` shows it");
      checkName("the token's name", name);
      await tokens.revoke(name);
      log.info({ token: name }, "revoked a token");
      return {};
    },
  } satisfies Partial<Handlers<"ContextService">>;
}

export function authenticator(tokens: TokenStore, members: MemberStore): Authenticate {
  const refuse = (reason: string): MusterError => new MusterError("UNAUTHENTICATED", reason);
  return async ({ token: secret = "", memberUid: uid }) => {
    if (uid !== undefined) {
      const [standing, name] = await members.standingOf(uid);
      if (standing === "removed") throw refuse("this machine has been removed from the mesh");
      if (name === undefined) throw unknownMachine();
      return { uid, name, role: "ROLE_UNSPECIFIED", scope: null };
    }
    if (secret.startsWith("muster-join.")) throw refuse("that is a join token, and this call needs an API token");
    const token = await tokens.find(hashOf(secret));
    if (token?.kind !== "api") throw refuse("the token is unknown: it was revoked, or belongs to another mesh");
    if (token.expired) throw refuse(`the token ${token.name} has expired`);
    return { uid: token.uid, name: token.name, role: toRole(token.role), scope: JSON.parse(token.scope ?? "null") };
  };
}

function ttlMsOf(ttl: Duration | null): number | undefined {
  if (ttl === null) return undefined;
  const ms = Math.ceil(toMs(ttl));
  if (ms <= 0 || ms > maxTtlMs) throw invalid("a token's time to live must be above 0 and at most 3650 days");
  return ms;
}

function toMessage(token: StoredToken): TokenInit {
  const { name, uid } = token;
  const common = { name, uid, createdAt: fromMs(token.createdAt), expiresAt: fromMs(token.expiresAt) };
  return token.kind === "api"
    ? { ...common, kind: "TOKEN_KIND_API", role: toRole(token.role), scope: JSON.parse(token.scope ?? "null") }
    : {
        ...common,
        kind: "TOKEN_KIND_JOIN",
        labels: token.labels,
        idPattern: token.idPattern,
        usesLeft: token.usesLeft,
      };
}
