import { createHash } from "node:crypto";
import { invalid, isRunbookScope, jobIdOf, limits, MusterError, type RunbookCall } from "@muster/protocol";
import type { Plan } from "@muster/runbook";
import type { Dependencies } from "../dependencies.ts";
import { actingFor, ownCaller, type TokenCaller } from "../peers.ts";
import { loadEngine, parseCached } from "../runbooks/engine.ts";
import { requireRunbook } from "../runbooks/handlers.ts";
import type { RunbookRecord } from "../runbooks/runbook-store.ts";
import { checkFunctions } from "./check-functions.ts";
import { chooseMembers } from "./choose-members.ts";
import { begin } from "./lifecycle.ts";
import { noticesOf } from "./notices.ts";
import type { ExecutionRecord, Identity, PlanRecord } from "./record.ts";

/** Who asks for an execution. */
export interface Starter {
  readonly caller: TokenCaller;
  readonly address: string;
  readonly signal: AbortSignal;
  readonly traceparent?: string | undefined;
}

export interface Prepared {
  readonly summary: RunbookRecord;
  readonly plan: Plan;
  readonly stored: PlanRecord;
  /** The names of the secret parameters that were given. */
  readonly secrets: readonly string[];
  /** See PlanExecutionResponse.fingerprint. */
  readonly fingerprint: string;
}

export const executionIdOf = (starterUid: string, requestId: string): string =>
  jobIdOf(`executions of ${starterUid}`, requestId);

export function requireCall(call: RunbookCall | null): RunbookCall {
  if (!call?.name) throw invalid("name the runbook to run");
  return call;
}

/** Checks a call, and works out what it would run where. */
export async function prepare(deps: Dependencies, call: RunbookCall, { caller, signal }: Starter): Promise<Prepared> {
  const { name, limit, check } = call;
  requireRunbook(caller, name);
  if (limit.length > limits.canaryLength) {
    throw invalid(`the limit has ${limit.length} characters, and may have ${limits.canaryLength}: use a label`);
  }
  const [engine, { record: summary, source, files }] = await Promise.all([loadEngine(), deps.runbooks.get(name)]);
  const runbook = parseCached(engine, source);
  const parameters = engine.bindParameters(runbook.parameters, call.parameters);
  const secrets = runbook.parameters.flatMap((it) =>
    it.type === "secret" && Object.hasOwn(parameters, it.name) ? it.name : [],
  );
  const sensitive = secrets.length > 0;
  const options = actingFor({ caller: ownCaller, signal });
  const chosen = await chooseMembers(
    engine,
    runbook,
    { limit, sensitive, hidesFacts: isRunbookScope(caller.scope) },
    deps.peers,
    options,
  );
  await checkFunctions(engine, runbook, deps.peers, options);
  const plan = { runbook, parameters, files, ...chosen, check, sensitive };
  const problem = engine.foresee(plan);
  if (problem) throw invalid(problem);
  const uids = chosen.stages.map(({ members }) => members.map((member) => chosen.members[member]?.uid).sort());
  return {
    summary,
    plan,
    stored: { source, files, ...chosen },
    secrets,
    fingerprint: createHash("sha256")
      .update(JSON.stringify([summary.version, uids, chosen.delegates]))
      .digest("base64url"),
  };
}

export interface StartOptions {
  readonly requestId: string;
  readonly fingerprint?: string;
  readonly schedule?: string;
  /** Who has triggered that schedule. */
  readonly trigger?: Identity | undefined;
}

/** Stores an execution, or finds the one that the request id made before. */
export async function startExecution(
  deps: Dependencies,
  call: RunbookCall,
  { requestId, fingerprint, schedule, trigger }: StartOptions,
  starter: Starter,
): Promise<ExecutionRecord> {
  const { executions, holds, key, clock, config, log } = deps;
  const { caller, address, traceparent, signal } = starter;
  const id = executionIdOf(caller.uid, requestId);
  const digest = key.digest(call);
  const checked = (record: ExecutionRecord): ExecutionRecord => {
    if (record.digest === digest) return record;
    const message = `this request id was already used for something else, the execution ${id}`;
    throw new MusterError("ALREADY_EXISTS", message, { reason: "request_id_reused" });
  };
  const earlier = await executions.read(id);
  if (earlier) return checked(earlier.record);

  const { summary, plan, stored, secrets, ...prepared } = await prepare(deps, call, starter);
  if (fingerprint && fingerprint !== prepared.fingerprint) {
    throw new MusterError(
      "ABORTED",
      "the runbook or its members have changed since the plan was made: look at it again",
    );
  }
  const valuesOf = (areSecret: boolean): Record<string, string> =>
    Object.fromEntries(Object.entries(plan.parameters).filter(([name]) => secrets.includes(name) === areSecret));
  const total = plan.members.length;
  const identity = { uid: caller.uid, name: caller.name };
  const fresh: ExecutionRecord = {
    id,
    digest,
    runbook: summary.name,
    version: summary.version,
    starter: identity,
    address,
    traceparent,
    schedule,
    parameters: valuesOf(false),
    secrets,
    limit: call.limit,
    check: call.check,
    approvals: plan.runbook.approvals,
    createdAt: clock.wall,
    state: "running",
    resumes: 0,
    counts: { total, waiting: total, running: 0, lost: 0, succeeded: 0, failed: 0, skipped: 0, changed: 0 },
  };
  const record = begin(fresh, trigger ? [trigger, identity] : [identity], config.approvalTtlMs, clock);
  const contents = stored.files.flatMap((file) => file.contents);
  const hold = await holds.place(contents, { caller: ownCaller, signal });
  const parts = { plan: stored, secrets: valuesOf(true), hold };
  const created = checked(await executions.create(record, parts, noticesOf(undefined, record)));
  log.info({ execution: id, runbook: summary.name, members: total, token: caller.name }, "stored an execution");
  return created;
}
