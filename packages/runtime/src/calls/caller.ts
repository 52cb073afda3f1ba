import {
  type AuthenticateRequestInit,
  type AuthenticateResponse,
  isPersonName,
  MusterError,
  type Role,
  type Scope,
  type ServiceName,
} from "@muster/protocol";

/** From the least to the most that a token may do. */
export const roleNames = ["viewer", "operator", "admin"] as const;
export type RoleName = (typeof roleNames)[number];

export type Caller =
  | { readonly kind: "anonymous" }
  | {
      /** An API token, or a session, which is a token's or a person's. */
      readonly kind: "token";
      readonly uid: string;
      readonly name: string;
      readonly role: RoleName;
      readonly scope?: Scope | undefined;
      readonly sessionId?: string | undefined;
      /** A job's id. The publisher has checked that this token uploaded all of that job's files. */
      readonly hasFilesOf?: string | undefined;
    }
  | { readonly kind: "agent"; readonly uid: string; readonly name: string }
  | { readonly kind: "service"; readonly name: ServiceName };

/** Asks the context service whose credential this is. */
export type Authenticate = (credential: AuthenticateRequestInit) => Promise<AuthenticateResponse>;

export interface Identified {
  /** Who the call is for. */
  readonly caller: Caller;
  /** Who made the call: the caller itself, or the publisher or the automation service on its behalf. */
  readonly peer: Caller;
  /** Where the caller is, as `host:port`. */
  readonly address: string;
  /** What the peer showed, unless it is a service or showed nothing. */
  readonly credential?: AuthenticateRequestInit;
}

/** Returns the first value of a request header, by its name in lower case. */
export type ReadHeader = (name: string) => string | undefined;

const callerHeader = "muster-caller";

/** The metadata with which a service makes a call for someone else. */
export function onBehalfOf(caller: Caller, address: string): Record<string, string> {
  return { [callerHeader]: JSON.stringify({ caller, address }).replace(/[^ -$&-~]+/g, encodeURI) };
}

export function roleNameOf(role: Role): RoleName | undefined {
  return roleNames.find((name) => toRole(name) === role);
}

export function toRole(name: RoleName): Role {
  return `ROLE_${name.toUpperCase() as Uppercase<RoleName>}`;
}

/** Narrows a caller to the kind that the RPC table has already demanded. */
export function expectCaller<Kind extends Caller["kind"]>(caller: Caller, kind: Kind): Caller & { kind: Kind } {
  if (caller.kind !== kind) throw new MusterError("PERMISSION_DENIED", `this call must be made for a ${kind}`);
  return caller as Caller & { kind: Kind };
}

/** Reads the header that `onBehalfOf` writes. Believe it only from the publisher and the automation service. */
export function delegatedCaller(header: ReadHeader): Pick<Identified, "caller" | "address"> | undefined {
  const named = header(callerHeader);
  return named ? JSON.parse(decodeURI(named)) : undefined;
}

export function scopeOf(caller: Caller): Scope | undefined {
  return caller.kind === "token" ? caller.scope : undefined;
}

export function describeCaller(caller: Caller): string {
  if (caller.kind === "anonymous") return caller.kind;
  return caller.kind === "token" ? describeHolder(caller.name) : `${caller.kind} ${caller.name}`;
}

/** "token NAME" or "person NAME". */
export function describeHolder(name: string): string {
  return `${isPersonName(name) ? "person" : "token"} ${name}`;
}

export function isAdminWithNoScope(caller: Caller): boolean {
  return caller.kind === "token" && caller.role === "admin" && caller.scope === undefined;
}
