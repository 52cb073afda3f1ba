import type * as grpc from "@grpc/grpc-js";
import {
  type AuthenticateRequestInit,
  type AuthenticateResponse,
  MusterError,
  parseSubject,
  type Role,
  type ServiceName,
} from "@muster/protocol";

/** From the least to the most that a token may do. */
export const roleNames = ["viewer", "operator", "admin"] as const;
export type RoleName = (typeof roleNames)[number];

export type Caller =
  | { readonly kind: "anonymous" }
  | { readonly kind: "token"; readonly uid: string; readonly name: string; readonly role: RoleName }
  | { readonly kind: "agent"; readonly uid: string; readonly name: string }
  | { readonly kind: "service"; readonly name: ServiceName };

/** Asks the context service whose credential this is. */
export type Authenticate = (credential: AuthenticateRequestInit) => Promise<AuthenticateResponse>;

export interface Identified {
  /** Who the call is for. */
  readonly caller: Caller;
  /** Who made it. */
  readonly peer: Caller;
  /** Where the caller is, as `host:port`. */
  readonly address: string;
}

/** The part of a grpc-js call that says where it comes from. */
export type IncomingCall = Pick<grpc.ServerUnaryCall<unknown, unknown>, "metadata" | "getAuthContext" | "getPeer">;

const callerHeader = "muster-caller";

/** The metadata with which the publisher makes a call for someone else. */
export function onBehalfOf(caller: Caller, address: string): Record<string, string> {
  return { [callerHeader]: JSON.stringify({ caller, address }) };
}

export function roleNameOf(role: Role): RoleName | undefined {
  return roleNames.find((name) => toRole(name) === role);
}

export function toRole(name: RoleName): Role {
  return `ROLE_${name.toUpperCase() as Uppercase<RoleName>}`;
}

/** Narrows a caller to the kind that the access table has already demanded. */
export function expectCaller<Kind extends Caller["kind"]>(caller: Caller, kind: Kind): Caller & { kind: Kind } {
  if (caller.kind !== kind) throw new MusterError("PERMISSION_DENIED", `this call must be made for a ${kind}`);
  return caller as Caller & { kind: Kind };
}

/** Finds out who is calling over TLS: by certificate if there is one, else by bearer token. */
export async function identify(call: IncomingCall, authenticate: Authenticate): Promise<Identified> {
  // grpc-js gives the certificate only if the CA signed it and it has not expired.
  const subject = parseSubject(call.getAuthContext().sslPeerCertificate?.subjectaltname ?? "");
  const address = call.getPeer();
  if (subject?.kind === "service") {
    const [named] = subject.name === "publisher" ? call.metadata.get(callerHeader) : [];
    return { peer: subject, caller: subject, address, ...(named && JSON.parse(String(named))) };
  }
  const caller = subject ? await agentOf(subject.uid, authenticate) : await bearerOf(call.metadata, authenticate);
  return { peer: caller, caller, address };
}

async function agentOf(uid: string, authenticate: Authenticate): Promise<Caller> {
  return { kind: "agent", uid, name: (await authenticate({ memberUid: uid })).name };
}

async function bearerOf(metadata: grpc.Metadata, authenticate: Authenticate): Promise<Caller> {
  const [header] = metadata.get("authorization");
  if (header === undefined) return { kind: "anonymous" };
  const token = /^Bearer +(\S+) *$/i.exec(String(header))?.[1];
  if (token === undefined) throw new MusterError("UNAUTHENTICATED", 'the authorization header must be "Bearer TOKEN"');
  const answer = await authenticate({ token });
  const role = roleNameOf(answer.role);
  if (role === undefined) throw new MusterError("PERMISSION_DENIED", "the token has a role that this release lacks");
  return { kind: "token", uid: answer.uid, name: answer.name, role };
}
