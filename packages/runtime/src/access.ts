import { type ApiName, type Apis, MusterError } from "@muster/protocol";
import { type Caller, type RoleName, roleNames } from "./caller.ts";

/** A role admits that role and those above it. `publisher` and `service` are certificates of the mesh's own. */
export type Audience =
  | "anyone"
  | RoleName
  | `${RoleName} with no scope`
  | "agent"
  | "operator or agent"
  | "agent or service"
  | "publisher"
  | "service";

/**
 * Who may call which RPC. The compiler demands a row for every RPC, and one without a row is refused.
 * Reflection and health say nothing about a mesh's members or jobs, and are open to anyone.
 */
export const accessTable: { readonly [Api in ApiName]: Readonly<Record<keyof Apis[Api], Audience>> } = {
  AgentService: {
    Connect: "agent",
  },
  ContextService: {
    ListMembers: "viewer",
    ListGroups: "viewer",
    WatchMemberChanges: "viewer",
    ListReactors: "viewer with no scope",
    ReadProgress: "viewer with no scope",
    AnnotateMembers: "operator",
    HoldReactor: "operator with no scope",
    SaveProgress: "operator with no scope",
    RemoveReactor: "admin with no scope",
    LabelMembers: "admin with no scope",
    RemoveMembers: "admin",
    AddContext: "admin with no scope",
    SetGroup: "admin with no scope",
    RemoveGroup: "admin with no scope",
    CreateApiToken: "admin with no scope",
    CreateJoinToken: "admin with no scope",
    ListTokens: "admin with no scope",
    RevokeToken: "admin with no scope",
    ReadAudit: "admin with no scope",
    Join: "anyone",
    RenewCertificate: "agent or service",
    RecordAudit: "service",
    ResolveScope: "service",
    Authenticate: "service",
    ResolveTarget: "publisher",
    ReportPresence: "publisher",
  },
  FileService: {
    // An agent needs a grant for each of these, and an operator needs one to fetch.
    Upload: "operator or agent",
    FindMissing: "operator or agent",
    Fetch: "operator or agent",
    GetModule: "viewer",
    ListModules: "viewer",
    PutModules: "admin with no scope",
    RemoveModules: "admin with no scope",
    Grant: "publisher",
    Sweep: "publisher",
  },
  JobResultService: {
    GetJob: "viewer",
    ListJobs: "viewer",
    ListRuns: "viewer",
    WatchJob: "viewer",
    WatchJobChanges: "viewer",
    LabelJob: "operator",
    CancelJob: "operator",
    RunJob: "publisher",
    CreateJob: "publisher",
    ListOpenGrants: "publisher",
    Relay: "publisher",
  },
  PublisherService: {
    Run: "operator",
    Publish: "operator",
    RetryJob: "operator",
  },
  TrunkService: {
    Carry: "publisher",
  },
};

export function audienceOf(api: ApiName, rpc: string): Audience | undefined {
  const rows: Readonly<Record<string, Audience>> = accessTable[api];
  return Object.hasOwn(rows, rpc) ? rows[rpc] : undefined;
}

/**
 * Throws unless the table admits the call. `caller` is who it is for, and `peer` is who made it:
 * they differ when the publisher acts for someone.
 */
export function authorize(api: ApiName, rpc: string, caller: Caller, peer: Caller = caller): void {
  const audience = audienceOf(api, rpc);
  if (audience === "anyone") return;
  if (audience !== undefined && peer.kind === "anonymous") {
    const needed = audience.startsWith("agent")
      ? "a valid agent's certificate"
      : 'the header "authorization: Bearer TOKEN"';
    throw new MusterError("UNAUTHENTICATED", `${rpc} needs ${needed}`, { reason: "no_credential" });
  }
  const reason = refusalOf(audience, caller, peer);
  if (reason !== undefined) throw new MusterError("PERMISSION_DENIED", `${rpc} ${reason}`);
}

function refusalOf(
  audience: Exclude<Audience, "anyone"> | undefined,
  caller: Caller,
  peer: Caller,
): string | undefined {
  switch (audience) {
    case undefined:
      return "is open to nobody";
    case "agent":
      return caller.kind === "agent" ? undefined : "is for agents only";
    case "operator or agent":
      return caller.kind === "agent" ? undefined : refusalOf("operator", caller, peer);
    case "agent or service":
      return ["agent", "service"].includes(caller.kind) ? undefined : "is for agents and services only";
    case "service":
      return peer.kind === "service" ? undefined : "is for the mesh's own services only";
    case "publisher":
      return peer.kind === "service" && peer.name === "publisher" ? undefined : "is for the mesh's own publisher only";
    default:
      return refusalOfToken(audience.split(" ")[0] as RoleName, audience.endsWith("no scope"), caller);
  }
}

function refusalOfToken(role: RoleName, mustBeWhole: boolean, caller: Caller): string | undefined {
  if (caller.kind !== "token") return `needs a token with the ${role} role`;
  if (roleNames.indexOf(caller.role) < roleNames.indexOf(role)) {
    return `needs the ${role} role, and the token ${caller.name} has the ${caller.role} role`;
  }
  return mustBeWhole && caller.scope ? `needs a token with no scope, and the token ${caller.name} has one` : undefined;
}
