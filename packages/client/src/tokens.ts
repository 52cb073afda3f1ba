import {
  notOptions as _,
  type CreateJoinTokenRequestInit,
  checkOptions,
  failAsTooOld,
  fromMs,
  guardMethods,
  invalid,
  MusterError,
  type OptionNames,
  type RoleInit,
  type Scope as ScopeMessage,
  type Token as TokenMessage,
} from "@muster/protocol";
import type { Connection } from "./connection.ts";
import { compact, toIsoTime } from "./fields.ts";

export type Role = "admin" | "operator" | "viewer";

/** What a token is limited to. Only a runbook token has `runbooks`. */
export type Scope = Omit<ScopeMessage, "runbooks"> & Partial<Pick<ScopeMessage, "runbooks">>;

export interface ApiTokenOptions {
  readonly name: string;
  readonly role: Role;
  /** Default: it works until it is revoked. */
  readonly ttlMs?: number | undefined;
  /**
   * Limits the token to a `target` and to globs for `functions`. With `functions`, its jobs may set only the variables
   * in `env`, and run only as `users`. With `runbooks`, an operator's token starts those and does nothing else.
   * Default: unrestricted.
   */
  readonly scope?: { readonly [Part in keyof Scope]?: Scope[Part] | undefined } | undefined;
}

export interface JoinTokenOptions {
  readonly name?: string | undefined;
  /** Given to each member that joins with it. */
  readonly labels?: Readonly<Record<string, string>> | undefined;
  /** A glob that the joining machine's id must match. */
  readonly idPattern?: string | undefined;
  /** Default: an hour. */
  readonly ttlMs?: number | undefined;
  /** How many machines may join with it. Default: any number. */
  readonly uses?: number | undefined;
}

/** All that is known of a token but the token itself. Times are RFC 3339. */
export interface Token {
  readonly name: string;
  readonly kind: "api" | "join";
  readonly role?: Role;
  readonly scope?: Scope;
  readonly createdAt: string;
  readonly expiresAt?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly idPattern?: string;
  readonly usesLeft?: number;
}

/** Whose token a connection uses, and where the connection leads. */
export interface Identity extends Pick<Token, "name" | "scope" | "createdAt" | "expiresAt"> {
  readonly role: Role;
  /** The address that the mesh gives out in its join tokens. */
  readonly address: string;
  /** The address at which this connection reaches the mesh. */
  readonly server: string;
}

export async function whoami(connection: Connection): Promise<Identity> {
  const { token, address } = await connection
    .repeat((call) => connection.context.WhoAmI({}, call))
    .catch(failAsTooOld("whoami"));
  if (token === null) throw new MusterError("INTERNAL", "the mesh answered without the token");
  const { name, role = "viewer", scope, createdAt, expiresAt } = toToken(token);
  return compact({ name, role, scope, createdAt, expiresAt, address, server: connection.settings.server });
}

const scopeOptions: OptionNames<Scope> = { target: true, functions: true, env: true, users: true, runbooks: true };

export const joinTokenOptions: OptionNames<JoinTokenOptions> = {
  name: true,
  labels: true,
  idPattern: true,
  ttlMs: true,
  uses: true,
};

export function toJoinRequest({ ttlMs, ...rest }: JoinTokenOptions): CreateJoinTokenRequestInit {
  // On the wire 0 means "any number", and what does not fit in 32 bits would wrap round.
  const { uses = 1 } = rest;
  if (!Number.isInteger(uses) || uses < 1 || uses >= 2 ** 32)
    throw invalid("the number of uses must be a whole number, at least 1");
  return { ...rest, ttl: fromMs(ttlMs) };
}

export class Tokens {
  readonly #connection: Connection;

  static {
    guardMethods(Tokens, {
      createApi: [{ name: true, role: true, ttlMs: true, scope: true }],
      createJoin: [joinTokenOptions],
      list: [],
      revoke: [_],
    });
  }

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Returns the token, which cannot be read again. */
  async createApi({ name, role, ttlMs, scope }: ApiTokenOptions): Promise<string> {
    checkOptions("scope", scope, scopeOptions);
    // On the wire each of these would mean "anything".
    const { target, functions } = scope ?? {};
    if (target?.trim() === "" || functions?.length === 0)
      throw invalid("the scope's target or list of functions is empty");
    if (scope?.runbooks) {
      const { runbooks, ...others } = scope;
      if (role !== "operator") throw invalid("a token for runbooks needs the role operator");
      if (Object.values(others).some((part) => part !== undefined))
        throw invalid("a token for runbooks can have no other scope: the runbooks say what runs where");
      const { context, options } = this.#connection;
      const answer = context.CreateRunbookToken({ name, runbooks, ttl: fromMs(ttlMs) }, options);
      return (await answer.catch(failAsTooOld("tokens for runbooks"))).secret;
    }
    const request = { name, scope, role: `ROLE_${String(role).toUpperCase()}` as RoleInit, ttl: fromMs(ttlMs) };
    return (await this.#connection.context.CreateApiToken(request, this.#connection.options)).secret;
  }

  /** Returns the token, which cannot be read again. */
  async createJoin(options: JoinTokenOptions = {}): Promise<string> {
    return (await this.#connection.context.CreateJoinToken(toJoinRequest(options), this.#connection.options)).secret;
  }

  async list(): Promise<Token[]> {
    const { context } = this.#connection;
    const pages = await this.#connection.allPages((pageToken, options) => context.ListTokens({ pageToken }, options));
    return pages.flatMap(({ tokens }) => tokens.map(toToken));
  }

  async revoke(name: string): Promise<void> {
    await this.#connection.context.RevokeToken({ name }, this.#connection.options);
  }
}

export function toRole(role: TokenMessage["role"]): Role {
  return role.replace("ROLE_", "").toLowerCase() as Role;
}

export function toScope(scope: ScopeMessage | null): Scope | undefined {
  return scope ? compact({ ...scope, runbooks: scope.runbooks.length > 0 ? scope.runbooks : undefined }) : undefined;
}

function toToken({ name, kind, role, createdAt, expiresAt, labels, idPattern, usesLeft, scope }: TokenMessage): Token {
  const times = { createdAt: toIsoTime(createdAt) ?? "", expiresAt: toIsoTime(expiresAt) };
  return compact<Token>(
    kind === "TOKEN_KIND_API"
      ? {
          name,
          kind: "api",
          role: toRole(role),
          scope: toScope(scope),
          ...times,
        }
      : { name, kind: "join", ...times, labels, idPattern: idPattern || undefined, usesLeft },
  );
}
