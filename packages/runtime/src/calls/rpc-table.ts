import { type ApiName, type JobInit, type RunRequest, specOf } from "@muster/protocol";
import { type CallDescription, changesOf } from "./audit-entry.ts";
import { automationRules } from "./automation-rules.ts";
import { releaseRules } from "./release-rules.ts";
import type { RpcRule, RulesOf } from "./rpc-rule.ts";
import { tunnelRules } from "./tunnel-rules.ts";

type RpcTable = { readonly [Api in ApiName]: RulesOf<Api> };

/**
 * One row for each RPC: the compiler demands it. Reflection and health have none. They say nothing about a mesh's
 * members or jobs, and are open to anyone.
 */
export const rpcTable: RpcTable = {
  AgentService: {
    // Presence ends a removed member's stream, which saves checking every agent's certificate each second.
    Connect: { access: "agent", audit: "refusals", throttle: "none", handlesRevocation: true },
    // Each second, the registry ends the tunnels of the agents that were removed.
    ServeTunnel: { access: "agent", audit: "refusals", throttle: "none", handlesRevocation: true },
    // The handler demands a job that is under way, which only an administrator with no scope can have published.
    RequestJoinToken: {
      access: "agent",
      audit: { describe: ({ jobId }, { name, member }) => ({ job: jobId, name, members: member ? [member] : [] }) },
      throttle: "none",
    },
  },
  AutomatedJobService: {
    // The handler logs each job, as for Publish.
    PublishAutomated: { access: "automation", audit: "refusals", throttle: "none" },
  },
  AutomationService: automationRules,
  ContextService: {
    ListMembers: { access: "viewer", audit: "refusals", throttle: "none" },
    CountMembers: { access: "viewer", audit: "refusals", throttle: "none" },
    WhoAmI: { access: "viewer, or a runbook token", audit: "refusals", throttle: "none" },
    ListGroups: { access: "viewer", audit: "refusals", throttle: "none" },
    WatchMemberChanges: { access: "viewer", audit: "refusals", throttle: "none" },
    ListReactors: { access: "viewer with no scope", audit: "refusals", throttle: "none" },
    ReadProgress: { access: "viewer with no scope", audit: "refusals", throttle: "none" },
    AnnotateMembers: {
      access: "operator",
      audit: {
        describe: ({ target, strictTarget, set, remove }, { ids }) => ({
          target: target || strictTarget,
          changes: changesOf(set, remove, false),
          members: ids,
        }),
      },
      throttle: "none",
    },
    HoldReactor: { access: "operator with no scope", audit: "refusals", throttle: "none" },
    SaveProgress: { access: "operator with no scope", audit: "refusals", throttle: "none" },
    RemoveReactor: { access: "admin with no scope", audit: { describe: ({ name }) => ({ name }) }, throttle: "none" },
    LabelMembers: {
      access: "admin with no scope",
      audit: {
        describe: ({ target, strictTarget, set, remove }, { ids }) => ({
          target: target || strictTarget,
          changes: changesOf(set, remove),
          members: ids,
        }),
      },
      throttle: "none",
    },
    RemoveMembers: {
      access: "admin",
      audit: {
        describe: ({ force }, { ids = [], removingIds = [] }) => ({ force, members: [...ids, ...removingIds] }),
      },
      throttle: "none",
    },
    AddContext: {
      access: "admin with no scope",
      audit: {
        describe: ({ id, address, gateway, via }) => ({
          address: withoutPassword(address),
          gateway,
          via,
          members: [id],
        }),
      },
      throttle: "none",
    },
    SetGroup: {
      access: "admin with no scope",
      audit: { describe: ({ name, target }) => ({ name, target }) },
      throttle: "none",
    },
    RemoveGroup: { access: "admin with no scope", audit: { describe: ({ name }) => ({ name }) }, throttle: "none" },
    CreateApiToken: {
      access: "admin with no scope",
      audit: { describe: ({ name, role, scope }) => ({ name, role, scope: scope && JSON.stringify(scope) }) },
      throttle: "none",
    },
    CreateRunbookToken: {
      access: "admin with no scope",
      audit: { describe: ({ name, runbooks }) => ({ name, runbooks: runbooks.join() }) },
      throttle: "none",
    },
    CreateJoinToken: {
      access: "admin with no scope",
      audit: {
        describe: ({ idPattern, labels }, { token }) => ({
          name: token?.name,
          idPattern,
          labels: changesOf(labels, []),
        }),
      },
      throttle: "none",
    },
    ListTokens: { access: "admin with no scope", audit: "refusals", throttle: "none" },
    RevokeToken: {
      access: "admin with no scope",
      audit: { describe: ({ name }) => ({ name: withoutSecret(name) }) },
      throttle: "none",
      revokesTokens: true,
    },
    ReadAudit: { access: "admin with no scope", audit: "refusals", throttle: "none" },
    Join: {
      access: "anyone",
      audit: { describe: ({ id }) => ({ members: [id] }), byHandler: true },
      throttle: "joins",
    },
    RenewCertificate: { access: "agent or service", audit: "refusals", throttle: "none" },
    RecordAudit: { access: "service", audit: "refusals", throttle: "none" },
    ResolveScope: { access: "service", audit: "refusals", throttle: "none" },
    Authenticate: { access: "service", audit: "refusals", throttle: "none" },
    ResolveTarget: { access: "publisher or automation", audit: "refusals", throttle: "none" },
    ReportPresence: { access: "publisher", audit: "refusals", throttle: "none" },
  },
  FileService: {
    // The handlers also demand a grant: from an agent for these three, and from an operator for Fetch.
    Upload: { access: "operator or agent", audit: "refusals", throttle: "none" },
    FindMissing: { access: "operator or agent", audit: "refusals", throttle: "none" },
    Fetch: { access: "operator or agent", audit: "refusals", throttle: "none" },
    // These demand a grant from everyone. The job that it belongs to is in the audit log.
    Offer: { access: "operator or agent", audit: "refusals", throttle: "none" },
    RenewOffer: { access: "operator or agent", audit: "refusals", throttle: "none" },
    AwaitOffer: { access: "operator", audit: "refusals", throttle: "none" },
    EndOffer: { access: "operator", audit: "refusals", throttle: "none" },
    GetModule: { access: "viewer", audit: "refusals", throttle: "none" },
    ListModules: { access: "viewer", audit: "refusals", throttle: "none" },
    PutModules: {
      access: "admin with no scope",
      audit: { describe: (_requests, { source }) => ({ source }) },
      throttle: "none",
    },
    RemoveModules: {
      access: "admin with no scope",
      audit: { describe: ({ source }) => ({ source }) },
      throttle: "none",
    },
    Grant: { access: "publisher", audit: "refusals", throttle: "none" },
    Sweep: { access: "publisher", audit: "refusals", throttle: "none" },
  },
  GrantService: {
    CheckFetch: { access: "publisher", audit: "refusals", throttle: "none" },
  },
  HoldService: {
    HoldContents: { access: "automation", audit: "refusals", throttle: "none" },
    ReleaseHold: { access: "automation", audit: "refusals", throttle: "none" },
  },
  JobResultService: {
    GetJob: { access: "viewer", audit: "refusals", throttle: "none" },
    ListJobs: { access: "viewer", audit: "refusals", throttle: "none" },
    ListRuns: { access: "viewer", audit: "refusals", throttle: "none" },
    ListHistory: { access: "viewer", audit: "refusals", throttle: "none" },
    WatchJob: { access: "viewer", audit: "refusals", throttle: "none" },
    WatchJobChanges: { access: "viewer", audit: "refusals", throttle: "none" },
    LabelJob: {
      access: "operator",
      audit: {
        describe: ({ jobId, setLabels, removeLabels }, response) => ({
          job: response.jobId ?? jobId,
          changes: changesOf(setLabels, removeLabels),
        }),
      },
      throttle: "none",
    },
    CancelJob: { access: "operator", audit: { describe: nameJob }, throttle: "none" },
    PauseJob: { access: "operator", audit: { describe: nameJob }, throttle: "none" },
    ResumeJob: { access: "operator", audit: { describe: nameJob }, throttle: "none" },
    // BeginPlay is logged, and so is what does the play's work.
    ReportPlay: { access: "operator", audit: "refusals", throttle: "none" },
    RunJob: { access: "publisher", audit: "refusals", throttle: "none" },
    CreateJob: { access: "publisher", audit: "refusals", throttle: "none" },
    ListOpenGrants: { access: "publisher", audit: "refusals", throttle: "none" },
    Relay: { access: "publisher", audit: "refusals", throttle: "none" },
  },
  JobStoreService: {
    StoreJob: { access: "publisher", audit: "refusals", throttle: "none" },
    StoreAndWatchJob: { access: "publisher", audit: "refusals", throttle: "none" },
    CheckInstall: { access: "publisher", audit: "refusals", throttle: "none" },
    CheckPlay: { access: "publisher", audit: "refusals", throttle: "none" },
  },
  PlayStepPeerService: { RelayPlayStep: { access: "publisher", audit: "refusals", throttle: "none" } },
  JobViewService: {
    WatchRuns: { access: "viewer", audit: "refusals", throttle: "none" },
    FoldResults: { access: "viewer", audit: "refusals", throttle: "none" },
    GetRun: { access: "viewer", audit: "refusals", throttle: "none" },
    ReadOutput: { access: "viewer", audit: "refusals", throttle: "none" },
    SearchOutput: { access: "viewer", audit: "refusals", throttle: "none" },
    ListTasks: { access: "viewer", audit: "refusals", throttle: "none" },
  },
  OwnerService: {
    CheckOwner: { access: "publisher or automation", audit: "refusals", throttle: "none" },
  },
  PersonService: {
    OpenSession: { access: "publisher", audit: "refusals", throttle: "none" },
  },

  PublisherService: {
    ListFunctions: { access: "viewer", audit: "refusals", throttle: "none" },
    GetFunction: { access: "viewer", audit: "refusals", throttle: "none" },
    GetHealth: { access: "viewer", audit: "refusals", throttle: "none" },
    BeginPlay: {
      access: "operator",
      audit: { describe: ({ title, hosts }) => ({ title, target: hosts }), byHandler: true },
      throttle: "none",
    },
    RunPlayStep: {
      access: "operator",
      audit: {
        describe: ({ play, member, invocation }) => ({ parent: play, target: member, function: invocation?.function }),
        byHandler: true,
      },
      throttle: "none",
    },
    Run: { access: "operator", audit: { describe: describeJob, byHandler: true }, throttle: "none" },
    Publish: { access: "operator", audit: { describe: describeJob, byHandler: true }, throttle: "none" },
    RetryJob: {
      access: "operator",
      audit: { describe: ({ jobId }) => ({ retryOf: jobId }), byHandler: true },
      throttle: "none",
    },
  },
  SegmentService: {
    PutSegment: { access: "job-result", audit: "refusals", throttle: "none" },
    GetSegment: { access: "job-result", audit: "refusals", throttle: "none" },
    RemoveSegments: { access: "job-result", audit: "refusals", throttle: "none" },
  },
  SessionService: {
    SignIn: { access: "anyone", audit: { describe: () => ({}), byHandler: true }, throttle: "secrets" },
    CreateLink: { access: "viewer, or a runbook token", audit: { describe: () => ({}) }, throttle: "none" },
    // The handlers of these two keep to the caller's own sessions, unless it is an administrator with no scope.
    ListSessions: { access: "viewer, or a runbook token", audit: "refusals", throttle: "none" },
    RevokeSession: {
      access: "viewer, or a runbook token",
      audit: {
        describe: (_request, { sessions = [] }) => ({
          name: sessions[0]?.name,
          session: sessions.map(({ id }) => id).join(" "),
        }),
      },
      throttle: "none",
      revokesTokens: true,
    },
  },

  TrunkService: {
    Carry: { access: "publisher or automation", audit: "refusals", throttle: "none" },
  },
  ...releaseRules,
  ...tunnelRules,
};

export function ruleOf(api: ApiName, rpc: string): RpcRule | undefined {
  const rows = rpcTable[api] as Readonly<Record<string, RpcRule>>;
  return Object.hasOwn(rows, rpc) ? rows[rpc] : undefined;
}

function describeJob(request: RunRequest): CallDescription {
  const { target, invocation, title } = specOf(request);
  return { function: invocation?.function, target, user: invocation?.user, title };
}

/** The request may have only a prefix of the id. */
function nameJob({ jobId }: { jobId: string }, { job }: { job?: JobInit | null }): CallDescription {
  return { job: job?.id ?? jobId };
}

/** An address with a password is refused, and the refusal is logged. */
function withoutPassword(address: string): string {
  return address.replace(/:[^/]*@/, "@");
}

/** Someone may give the token itself in place of its name. */
function withoutSecret(name: string): string {
  return name.replace(/^muster-(api|join|session|link)\..*/s, "(a secret)");
}
