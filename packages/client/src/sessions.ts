import { notOptions as _, failAsTooOld, guardMethods, invalid, type Session as SessionMessage } from "@muster/protocol";
import type { Connection } from "./connection.ts";
import { checkText, compact, toIsoTime } from "./fields.ts";
import { type Role, type Scope, toRole, toScope } from "./tokens.ts";

/** A sign-in that still works. Times are RFC 3339. */
export interface Session {
  readonly id: string;
  /** A token's name, or a person's. */
  readonly name: string;
  readonly method: "token" | "link" | "sso" | "device";
  readonly role: Role;
  readonly scope?: Scope;
  readonly createdAt: string;
  readonly expiresAt: string;
  /** Where the sign-in came from. */
  readonly address: string;
}

const tooOld = failAsTooOld("sessions");

/** Sign-ins to the console, and those of `muster login`. */
export class Sessions {
  readonly #connection: Connection;

  static {
    guardMethods(Sessions, { createLink: [], list: [], revoke: [_], revokeAllOf: [_], signOut: [] });
  }

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** A URL that signs a browser in to the console as this caller. It works once, within 5 minutes. */
  async createLink(): Promise<string> {
    const connection = this.#connection;
    return (await connection.repeat((call) => connection.sessions.CreateLink({}, call)).catch(tooOld)).url;
  }

  /** All sessions for an administrator with no scope, and its own for any other caller. Newest first. */
  async list(): Promise<Session[]> {
    const connection = this.#connection;
    const pages = await connection
      .allPages((pageToken, call) => connection.sessions.ListSessions({ pageToken }, call))
      .catch(tooOld);
    return pages
      .flatMap(({ sessions }) => sessions.map(toSession))
      .sort((a, b) => b.createdAt.localeCompare(a.createdAt));
  }

  /** Ends the session that has this id, or whose id begins with it. */
  async revoke(id: string): Promise<Session[]> {
    checkText("the id", id);
    // On the wire it would mean the caller's own session.
    if (id === "") throw invalid("the session's id is empty");
    return this.#revoke({ id });
  }

  /** Ends every session of a person or a token. */
  async revokeAllOf(name: string): Promise<Session[]> {
    checkText("the name", name);
    return this.#revoke({ name });
  }

  /** Ends the session that this connection uses. */
  async signOut(): Promise<void> {
    await this.#revoke({});
  }

  async #revoke(request: { id?: string; name?: string }): Promise<Session[]> {
    const { sessions, options } = this.#connection;
    return (await sessions.RevokeSession(request, options).catch(tooOld)).sessions.map(toSession);
  }
}

function toSession({ id, name, method, role, scope, createdAt, expiresAt, address }: SessionMessage): Session {
  return compact<Session>({
    id,
    name,
    method: String(method).replace("SIGN_IN_METHOD_", "").toLowerCase() as Session["method"],
    role: toRole(role),
    scope: toScope(scope),
    createdAt: toIsoTime(createdAt) ?? "",
    expiresAt: toIsoTime(expiresAt) ?? "",
    address,
  });
}
