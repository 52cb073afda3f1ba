import { randomBytes } from "node:crypto";
import {
  checkLabels,
  checkName,
  type Duration,
  fromMs,
  invalid,
  MusterError,
  refuseRunbookScope,
  type Scope,
  type TokenInit,
  toMs,
} from "@muster/protocol";
import { byKey, type Handlers, type Logger, pageOf, type RoleName, roleNameOf, toRole } from "@muster/runtime";
import { checkedScope } from "@muster/targeting";
import { formatJoinToken, type JoinToken } from "@muster/transport";
import type { ApiToken, Credentials } from "./credentials.ts";
import type { Directory } from "./directory.ts";
import { checkIdPattern } from "./join.ts";
import { hashOf, isSecret, newApiToken, newSecret, newUid } from "./secrets.ts";
import { toSessionMessage } from "./sessions.ts";
import type { StoredToken, TokenStore } from "./token-store.ts";

const defaultJoinTtlMs = 3_600_000;
const takeoverTtlMs = 600_000;
const maxTtlMs = 3650 * 86_400_000;

export function tokenHandlers(
  tokens: TokenStore,
  credentials: Credentials,
  directory: Directory,
  mesh: Omit<JoinToken, "secret">,
  log: Logger,
) {
  async function create(
    kind: ApiToken["kind"],
    name: string,
    role: RoleName,
    given: Scope | null,
    ttl: Duration | null,
  ) {
    checkName("the token's name", name);
    await directory.refresh();
    const scope = JSON.stringify(checkedScope(given, directory.groups));
    const secret = newApiToken();
    const token = await tokens.create({ kind, name, uid: newUid(), hash: hashOf(secret), role, scope }, ttlMsOf(ttl));
    log.info({ token: name, role }, "made an API token");
    return { secret, token: toMessage(token) };
  }

  return {
    async WhoAmI(_request, { caller }) {
      const own = await credentials.of(caller);
      const session = "method" in own ? toSessionMessage(own) : null;
      return { token: toMessage({ ...own, kind: "api" }), session, address: mesh.address };
    },

    async CreateApiToken({ name, role: asked, ttl, scope }) {
      const role = roleNameOf(asked);
      if (role === undefined) throw invalid("an API token needs a role: admin, operator or viewer");
      refuseRunbookScope(scope);
      return create("api", name, role, scope, ttl);
    },

    async CreateRunbookToken({ name, runbooks, ttl }) {
      if (runbooks.length === 0) throw invalid("a runbook token needs at least one runbook");
      return create("runbook", name, "operator", { target: "", functions: [], env: [], users: [], runbooks }, ttl);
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
      if (isSecret(name)) throw invalid("give the token's name, as `muster token list` shows it");
      checkName("the token's name", name);
      await tokens.revoke(name);
      log.info({ token: name }, "revoked a token");
      return {};
    },
  } satisfies Partial<Handlers<"ContextService">>;
}

export function takeoverHandlers(
  tokens: TokenStore,
  directory: Directory,
  mesh: Omit<JoinToken, "secret">,
): Handlers<"TakeoverService"> {
  return {
    async CreateTakeoverToken({ uid: contextUid }) {
      const [member] = (await directory.selectUids([contextUid])).members;
      if (!member?.stored.context) throw new MusterError("FAILED_PRECONDITION", "the member is no longer a context");
      const [name, secret] = [`install-${randomBytes(8).toString("hex")}`, newSecret()];
      const bound = { labels: {}, idPattern: member.id, usesLeft: 1, contextUid };
      await tokens.create({ kind: "join", name, uid: newUid(), hash: hashOf(secret), ...bound }, takeoverTtlMs);
      return { secret: formatJoinToken({ ...mesh, secret }), name, member: member.id };
    },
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
  return token.kind !== "join"
    ? { ...common, kind: "TOKEN_KIND_API", role: toRole(token.role), scope: JSON.parse(token.scope ?? "null") }
    : {
        ...common,
        kind: "TOKEN_KIND_JOIN",
        labels: token.labels,
        idPattern: token.idPattern,
        usesLeft: token.usesLeft,
      };
}
