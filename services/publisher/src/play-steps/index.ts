// The steps of a play go from their caller to an agent's journal and back, and no service stores them. The caller does
// what job-result does for a job: it remembers the journal that a step was sent to, and repeats the order.
import { sleep } from "@muster/base";
import {
  checkName,
  emptySpec,
  hasCode,
  hasReason,
  type Invocation,
  invalid,
  isJobId,
  isStepFunction,
  jobIdOf,
  limits,
  type MemberRef,
  MusterError,
  type OrderInit,
  type RunPlayStepRequest,
  type RunPlayStepResponseInit,
  type RunResultInit,
  requirementsOf,
} from "@muster/protocol";
import { type Call, expectCaller, type Handlers, recheckMs } from "@muster/runtime";
import type { Stub } from "@muster/transport";
import { LRUCache } from "lru-cache";
import { checkJob, checkScope, completeSpec } from "../check-job.ts";
import { forCaller } from "../forward.ts";
import { auditEntryOf } from "../job-audit.ts";
import type { Peers } from "../peers.ts";
import type { Relay } from "../relay.ts";
import type { Publishers } from "../tunnels/publishers.ts";
import { type CheckedStep, needsJob, sendStep } from "./send-step.ts";

export interface StepDependencies extends Peers {
  readonly registry: Stub<"TunnelRegistryService">;
  readonly publishers: Publishers;
  readonly relay: Relay;
  readonly graceMs: number;
  /** Whether an agent that came now would get in promptly. */
  isAdmitting(): boolean;
}

/** A member in the caller's scope, and whether the play may start steps there. */
interface Host {
  readonly member: MemberRef | undefined;
  readonly isOpen: boolean;
}

type Route = (step: CheckedStep) => AsyncIterable<RunPlayStepResponseInit>;

const pollMs = 250;

const silent: RunResultInit = {
  status: "RUN_STATUS_LOST",
  reason: "RESULT_REASON_MEMBER_SILENT",
  error: "the agent went silent after the step was sent, so it may have run",
};

export function playStepHandlers(deps: StepDependencies) {
  const { context, grants, jobStore, registry, publishers, relay } = deps;
  const hosts = new LRUCache<string, Host>({ max: 10_000, ttl: recheckMs });
  const logged = new LRUCache<string, true>({ max: 50_000 });
  const openGrants = new Map<Call, string>();

  async function hostOf({ play, member: id }: RunPlayStepRequest, call: Call): Promise<Host> {
    const key = `${expectCaller(call.caller, "token").uid} ${play} ${id}`;
    const known = hosts.get(key);
    if (known) return known;
    const [member] = (await context.ResolveTarget({ target: `L@${id}` }, forCaller(call))).members;
    const answer = member && (await jobStore.CheckPlay({ jobId: play, uid: member.uid }, forCaller(call)));
    const host = { member, isOpen: answer?.open ?? false };
    hosts.set(key, host);
    return host;
  }

  /** Undefined while the agent is away. */
  async function routeTo(agentUid: string, call: Call): Promise<Route | undefined> {
    const session = relay.sessionOf(agentUid);
    if (session) return (step) => sendStep(session, step, call.signal);
    const { publisher } = await registry.LocateAgent({ uid: agentUid }, forCaller(call));
    if (publisher === "" || publisher === publishers.ownAddress) return undefined;
    return async function* (step) {
      const peer = publishers.channelTo(publisher).stub("PlayStepPeerService");
      for await (const { response } of peer.RelayPlayStep({ ...step, agentUid }, forCaller(call))) yield response ?? {};
    };
  }

  /** Nobody is blamed for the time in which agents could not connect. */
  async function routeWithinGrace(agentUid: string, call: Call): Promise<Route | undefined> {
    for (let waitedMs = 0; ; waitedMs += deps.isAdmitting() ? pollMs : 0) {
      const route = await routeTo(agentUid, call);
      if (route || waitedMs >= deps.graceMs) return route;
      await sleep(pollMs, call.signal);
    }
  }

  /** The log gets the first step of each kind that a play takes on a member, before that step is sent. */
  async function audit(play: string, invocation: Invocation, member: MemberRef, call: Call): Promise<void> {
    const { policy, ...empty } = emptySpec();
    const step = { ...empty, target: member.id, invocation, policy: { ...policy, sensitive: true }, parent: play };
    const entry = auditEntryOf("RunPlayStep", step, [member], call);
    const key = jobIdOf(member.uid, JSON.stringify(entry.details));
    if (logged.has(key)) return;
    await context.RecordAudit({ entries: [entry] }, forCaller(call));
    logged.set(key, true);
  }

  async function startOf(play: string, invocation: Invocation, member: MemberRef, call: Call): Promise<OrderInit> {
    const { files } = invocation;
    const request = { sha256: files, namedSha256: files, members: [member], sensitive: true };
    const grantId = files.length > 0 ? await grants.idFor(request, call) : undefined;
    if (grantId) openGrants.set(call, grantId);
    await audit(play, invocation, member, call);
    const { traceparent } = call;
    return { kind: "ORDER_KIND_START", invocation, grantId, traceparent, requires: requirementsOf(invocation) };
  }

  async function* run(request: RunPlayStepRequest, call: Call): AsyncGenerator<RunPlayStepResponseInit> {
    const { play, requestId, invocation, journal, cancel } = request;
    const repeated = request.repeated || cancel;
    const { member, isOpen } = await hostOf(request, call);
    const mayStart = requestId !== "" && isOpen && !cancel;
    if (requestId !== "" && !repeated && !mayStart) throw needsJob("the member is not in a play that is under way");
    const agent = member?.hops.length === 0 ? member : undefined;
    const route = agent && (await (repeated ? routeWithinGrace : routeTo)(agent.uid, call));
    if (!route && !repeated) throw needsJob("the member is no agent that is connected");
    if (!route) return yield { events: [{ result: silent }] };

    // No job has such an id, and no other token can name the step.
    const idOf = (id: string): string => jobIdOf(`step of ${expectCaller(call.caller, "token").uid}`, id);
    const start =
      mayStart && invocation
        ? await startOf(play, invocation, agent, call).catch((error: unknown) => {
            // Its files have expired, or Redis is full. A refusal would say that the step has not run, and it may have.
            if (!repeated || !hasCode(error, "FAILED_PRECONDITION", "RESOURCE_EXHAUSTED")) throw error;
          })
        : undefined;
    const what: OrderInit = start ?? { kind: cancel ? "ORDER_KIND_CANCEL" : "ORDER_KIND_INQUIRE" };
    const order = requestId === "" ? null : { ...what, jobId: idOf(requestId), play, digest: "step", sensitive: true };
    yield* route({ order, journal, repeated, finished: request.finished.map(idOf) });
  }

  return {
    /** Those of the steps that are under way. */
    openGrants: (): string[] => [...new Set(openGrants.values())],

    RunPlayStep: async function* (request, call) {
      checkStep(request, call);
      try {
        yield* run(request, call);
      } catch (error) {
        const isCutOff = hasCode(error, "UNIMPLEMENTED") || hasReason(error, "not_sent");
        throw isCutOff && !request.repeated && !request.cancel
          ? needsJob("a part of the mesh is too old, or out of reach")
          : error;
      } finally {
        openGrants.delete(call);
      }
    } satisfies Handlers<"PublisherService">["RunPlayStep"],

    PlayStepPeerService: {
      async *RelayPlayStep({ agentUid, ...step }, { signal }) {
        if (agentUid === "") throw invalid("the request names no agent");
        const session = relay.sessionOf(agentUid);
        if (!session) throw new MusterError("UNAVAILABLE", "the agent has just left its publisher");
        for await (const response of sendStep(session, step, signal)) yield { response };
      },
    } satisfies Handlers<"PlayStepPeerService">,
  };
}

function checkStep({ play, member, requestId, invocation, cancel, finished }: RunPlayStepRequest, call: Call): void {
  if (!isJobId(play)) throw invalid("a step needs the play's whole id");
  checkName("the member's id", member);
  if (finished.length > limits.pageSize) throw invalid(`at most ${limits.pageSize} steps may be finished at once`);
  if (requestId === "" || cancel) return;
  const spec = completeSpec({ ...emptySpec(), invocation });
  checkJob(spec, requestId);
  const { function: name, deliveries, stdin, okExitCodes, splay } = spec.invocation;
  if (!isStepFunction(name)) throw invalid(`a step cannot call ${name}: publish a job`);
  if (deliveries || stdin || okExitCodes.length > 0 || splay)
    throw invalid("a step cannot have deliveries, stdin, ok_exit_codes or a splay: publish a job");
  checkScope(spec.invocation, call.caller);
}
