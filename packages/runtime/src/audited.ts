import { excerpt } from "@muster/base";
import type { ApiName, Apis, AuditEntryInit, RpcShape, RunRequest } from "@muster/protocol";

type Description = { readonly members?: readonly string[] | undefined } & Readonly<Record<string, unknown>>;

/** There is no response if the call was refused, and no request if that is a stream. */
type Describe<Rpc> = Rpc extends RpcShape
  ? (request: Rpc["request"], response: Partial<Rpc["responseInit"]>) => Description
  : never;

const changesOf = (set: Record<string, string>, remove: string[], withValues = true): string =>
  [
    ...Object.entries(set).map(([key, value]) => `${key}=${withValues ? value : "..."}`),
    ...remove.map((key) => `${key}-`),
  ].join(" ");

const jobOf = ({
  target,
  function: name,
  user,
  title,
}: Pick<RunRequest, "target" | "function" | "user" | "title">) => ({ function: name, target, user, title });

/** The calls that change something, and what the audit log says of each. A refusal of any other is logged too. */
const audited: { readonly [Api in ApiName]?: { readonly [Rpc in keyof Apis[Api]]?: Describe<Apis[Api][Rpc]> } } = {
  ContextService: {
    LabelMembers: ({ target, set, remove }, { ids }) => ({ target, changes: changesOf(set, remove), members: ids }),
    AnnotateMembers: ({ target, set, remove }, { ids }) => ({
      target,
      changes: changesOf(set, remove, false),
      members: ids,
    }),
    RemoveMembers: ({ force }, { ids = [], removingIds = [] }) => ({ force, members: [...ids, ...removingIds] }),
    // An address that was refused may hold a password.
    AddContext: ({ id, address, gateway, via }) => ({
      address: address.replace(/:[^/]*@/, "@"),
      gateway,
      via,
      members: [id],
    }),
    SetGroup: ({ name, target }) => ({ name, target }),
    RemoveGroup: ({ name }) => ({ name }),
    CreateApiToken: ({ name, role, scope }) => ({ name, role, scope: scope && JSON.stringify(scope) }),
    CreateJoinToken: ({ idPattern, labels }, { token }) => ({
      name: token?.name,
      idPattern,
      labels: changesOf(labels, []),
    }),
    RevokeToken: ({ name }) => ({ name: name.replace(/^muster-(api|join)\..*/s, "(a secret)") }),
    RemoveReactor: ({ name }) => ({ name }),
    Join: ({ id }) => ({ members: [id] }),
  },
  FileService: {
    PutModules: (_requests, { source }) => ({ source }),
    RemoveModules: ({ source }) => ({ source }),
  },
  JobResultService: {
    CancelJob: ({ jobId }) => ({ job: jobId }),
    LabelJob: ({ jobId, setLabels, removeLabels }) => ({ job: jobId, changes: changesOf(setLabels, removeLabels) }),
  },
  PublisherService: { Run: jobOf, Publish: jobOf, RetryJob: ({ jobId }) => ({ retryOf: jobId }) },
};

/** What is allowed of these is logged by whoever checks it: a job before it is stored, and a join with its token. */
const loggedElsewhere = ["Run", "Publish", "RetryJob", "Join"];

export function isAuditedWhenAllowed(api: ApiName, rpc: string): boolean {
  return Object.hasOwn(audited[api] ?? {}, rpc) && !loggedElsewhere.includes(rpc);
}

export function describeCall(api: ApiName, rpc: string, request: unknown, response: unknown): AuditEntryInit {
  const describe = (audited[api] as Record<string, (request: unknown, response: unknown) => Description> | undefined)?.[
    rpc
  ];
  const { members = [], ...details } = describe?.(request, response ?? {}) ?? {};
  return { action: rpc, members: members.map((id) => excerpt(id, 253)), details: detailsOf(details) };
}

/** Short text, less what is not set. */
export function detailsOf(details: Readonly<Record<string, unknown>>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(details).flatMap(([key, value]) => (value ? [[key, excerpt(String(value), 1000)]] : [])),
  );
}
