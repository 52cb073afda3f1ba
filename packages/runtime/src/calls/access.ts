import { isRunbookScope, MusterError } from "@muster/protocol";
import { type Caller, describeCaller, type RoleName, roleNames, scopeOf } from "./caller.ts";

/**
 * Who may call an RPC. A role admits tokens with that role or a higher one, but a runbook token only where it says so.
 * `service` is any of the mesh's own services, and a service's name only that one.
 */
export type Audience =
  | "anyone"
  | RoleName
  | `${RoleName} with no scope`
  | `${"viewer" | "viewer with no scope" | "operator with no scope"}, or a runbook token`
  | "agent"
  | "operator or agent"
  | "agent or service"
  | "publisher"
  | "job-result"
  | "automation"
  | "publisher or automation"
  | "service";

/**
 * Throws unless the caller belongs to the audience. `caller` is who it is for, and `peer` is who made it:
 * they differ when the publisher acts for someone.
 */
export function authorize(rpc: string, audience: Audience, caller: Caller, peer: Caller): void {
  if (audience === "anyone") return;
  if (peer.kind === "anonymous") {
    const needed = audience.startsWith("agent")
      ? "a valid agent's certificate"
      : 'the header "authorization: Bearer TOKEN"';
    throw new MusterError("UNAUTHENTICATED", `${rpc} needs ${needed}`, { reason: "no_credential" });
  }
  const reason = refusalOf(audience, caller, peer);
  if (reason !== undefined) throw new MusterError("PERMISSION_DENIED", `${rpc} ${reason}`);
}

function refusalOf(audience: Exclude<Audience, "anyone">, caller: Caller, peer: Caller): string | undefined {
  switch (audience) {
    case "agent":
      return caller.kind === "agent" ? undefined : "is for agents only";
    case "operator or agent":
      return caller.kind === "agent" ? undefined : refusalOf("operator", caller, peer);
    case "agent or service":
      return ["agent", "service"].includes(caller.kind) ? undefined : "is for agents and services only";
    case "service":
      return peer.kind === "service" ? undefined : "is for the mesh's own services only";
    case "publisher":
    case "job-result":
    case "automation":
    case "publisher or automation": {
      const isNamed = peer.kind === "service" && audience.split(" or ").includes(peer.name);
      return isNamed ? undefined : `is for the mesh's own ${audience} only`;
    }
    default:
      if (isRunbookScope(scopeOf(caller))) {
        return audience.endsWith("runbook token")
          ? undefined
          : `is not for the ${describeCaller(caller)}, which may only start runbooks`;
      }
      return refusalOfToken(audience.split(/\W/)[0] as RoleName, audience.includes("no scope"), caller);
  }
}

function refusalOfToken(role: RoleName, needsNoScope: boolean, caller: Caller): string | undefined {
  if (caller.kind !== "token") return `needs a token with the ${role} role`;
  if (roleNames.indexOf(caller.role) < roleNames.indexOf(role)) {
    return `needs the ${role} role, and the ${describeCaller(caller)} has the ${caller.role} role`;
  }
  return needsNoScope && caller.scope
    ? `needs a token with no scope, and the ${describeCaller(caller)} has one`
    : undefined;
}

/** Whether anyone outside the mesh's own services and agents may call it. */
export function isPublic(audience: Audience): boolean {
  return audience === "anyone" || roleNames.some((role) => audience.startsWith(role));
}
