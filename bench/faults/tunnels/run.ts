import { setMaxListeners } from "node:events";
import { sleep } from "@muster/base";
import type { Mesh } from "@muster/client";
import { TcpProxy } from "../../../test/support/network.ts";
import type { TestMesh } from "../../../test/support/test-mesh.ts";
import { type Report, secondsSince, tally } from "../../report.ts";
import { retryWhileUnavailable } from "../../retry.ts";
import { FaultInjector } from "../fault-injector.ts";
import { Random } from "../random.ts";
import { type FaultTarget, serversOf, startSecondPublisher } from "../targets.ts";
import { type FaultTestbed, withTestbed } from "../testbed.ts";
import {
  auditViolations,
  causeOf,
  hasFinished,
  isAuditedAsFinished,
  type Leftovers,
  leftoverViolations,
  type Patience,
  sawFalseEnd,
  type TunnelEvidence,
  tunnelViolations,
} from "./check.ts";
import { SeededData } from "./data.ts";
import { callerName, gatherTunnelEvidence, readTunnelAudit } from "./gather.ts";
import { planTunnels } from "./plan.ts";
import { TunnelWorkload } from "./workload.ts";

export interface TunnelFaultOptions extends Patience {
  readonly seed: number;
  readonly tunnels: number;
  readonly tunnelsPerSecond: number;
  /** The most that are open, or being opened. A live command counts once. */
  readonly atOnce: number;
  /** The longest that a writer takes over its data, if nothing holds it up. */
  readonly maxLifeMs: number;
  readonly callers: number;
  readonly agents: number;
  readonly contexts: number;
  readonly maxOutageMs: number;
  /** At the end, close the tunnels whose callers have gone, which is quicker than waiting for the mesh to give up. */
  readonly closesAbandoned?: boolean;
}

/** Some outages are longer than the resume time, and some longer than the 16 s in which a silent peer is noticed. */
export const fullTunnelSize = {
  tunnels: 1000,
  tunnelsPerSecond: 6,
  atOnce: 40,
  maxLifeMs: 10_000,
  callers: 3,
  agents: 6,
  contexts: 2,
  maxOutageMs: 22_000,
  resumeMs: 20_000,
  recoveryMs: 5000,
};

/** Beyond the resume time: room for the last tunnels to end, and for the mesh to give up on those that have no caller. */
const settleMs = 90_000;

const clockStepMs = 3_600_000;

/** The fault run's third part: shells, pipes, ports and live commands, through two publishers. */
export function runTunnelFaults(options: TunnelFaultOptions) {
  const replicas: FaultTarget[] = [];
  const callerLinks: TcpProxy[] = [];
  // Of every three callers or agents, two keep to a publisher each, and so the two ends are often on different ones.
  async function startPublishers(mesh: TestMesh): Promise<number[]> {
    const { replica, ports } = await startSecondPublisher(mesh);
    replicas.push(replica);
    for (let i = 0; i < options.callers; i++) callerLinks.push(await TcpProxy.to(ports[i % ports.length] ?? 0));
    return ports;
  }
  const serve = ["--tunnel-resume", `${options.resumeMs / 1000}s`];
  return withTestbed({ ...options, serve, startPublishers }, async (testbed) => {
    const data = new SeededData(options.seed);
    const workload = new TunnelWorkload(testbed.mesh, data);
    return runOn(testbed, options, { replicas, callerLinks, data, workload }).finally(() => workload.close());
  }).finally(() => {
    for (const link of callerLinks) link.close();
  });
}

interface Parts {
  readonly replicas: readonly FaultTarget[];
  readonly callerLinks: readonly TcpProxy[];
  readonly data: SeededData;
  readonly workload: TunnelWorkload;
}

async function runOn(
  testbed: FaultTestbed,
  options: TunnelFaultOptions,
  { replicas, callerLinks, data, workload }: Parts,
) {
  const { mesh, agents, members } = testbed;
  const { seed, tunnelsPerSecond, atOnce, maxOutageMs } = options;
  const plans = planTunnels(new Random(seed, "tunnels"), options, [...members.agents, ...members.contexts]);
  await workload.connect(
    plans,
    callerLinks.map(({ address }) => address),
  );

  const startMs = performance.now();
  const done = new AbortController();
  setMaxListeners(0, done.signal);
  const injector = new FaultInjector(maxOutageMs, done.signal);
  const outcomes = await Promise.allSettled([
    workload.openAll(plans, tunnelsPerSecond, atOnce).finally(() => done.abort()),
    injector.injectServerFaults([...serversOf(mesh), ...replicas], new Random(seed, "servers")),
    injector.injectRedisFaults(mesh, new Random(seed, "redis"), clockStepMs),
    ...agents.map((agent, i) => injector.injectAgentFaults(agent, i, new Random(seed, `agent ${i}`))),
    ...callerLinks.map((link, i) => injector.injectLinkFaults(callerName(i), link, new Random(seed, `caller ${i}`))),
  ]);
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;

  const leftovers = await settle(mesh.client, workload, options);
  const audit = await retryWhileUnavailable(() => readTunnelAudit(mesh.client));
  const evidence = await gatherTunnelEvidence(testbed, workload, { data, audit, history: injector.history });
  const known = new Set(evidence.map(({ tunnelId }) => tunnelId));
  return {
    figures: {
      seed,
      seconds: secondsSince(startMs),
      ...figuresOf(evidence, options),
      refusalsRetried: workload.retries,
      faults: injector.faults.length,
      faultsByKind: tally(injector.faults),
    },
    violations: [
      ...injector.crashes,
      ...workload.errors,
      ...leftoverViolations(leftovers),
      ...evidence.flatMap((tunnel) => tunnelViolations(tunnel, options)),
      ...auditViolations(new Map([...audit].filter(([id]) => !known.has(id)))),
    ],
  } satisfies Report<object>;
}

/** Waits until nothing is left of any tunnel, and returns what is if that takes too long. */
async function settle({ tunnels }: Mesh, workload: TunnelWorkload, options: TunnelFaultOptions): Promise<Leftovers> {
  for (const deadline = performance.now() + options.resumeMs + settleMs; ; await sleep(250)) {
    const waiting = [...workload.pending];
    const listed = (await retryWhileUnavailable(() => tunnels.list({ limit: 1000 }))).tunnels.map(({ id }) => id);
    const leftovers = {
      waiting,
      listed,
      processes: workload.processes.running(),
      connections: workload.openConnections,
    };
    if (leftoverViolations(leftovers).length === 0 || performance.now() > deadline) return leftovers;
    if (options.closesAbandoned && waiting.length === 0)
      await Promise.allSettled(listed.map((id) => tunnels.close(id)));
  }
}

function figuresOf(evidence: readonly TunnelEvidence[], patience: Patience) {
  const opened = evidence.filter(({ ending, tunnelId }) => ending && tunnelId);
  const finished = opened.filter(hasFinished);
  const recordings = opened.flatMap(({ recording, stdout }) => {
    if (recording === undefined) return [];
    if (recording.isIncomplete) return ["marked incomplete"];
    // A recording holds back the bytes of a character until it has them all.
    return [recording.bytes + 3 >= stdout.bytes ? "whole" : "short of what the caller saw"];
  });
  const bytes = opened.reduce((sum, { input, stdout, stderr }) => sum + input.bytes + stdout.bytes + stderr.bytes, 0);
  return {
    tunnels: evidence.length,
    opened: opened.length,
    openedByKind: tally(opened.map(({ plan }) => plan.kind)),
    openedOnContexts: opened.filter(({ member, agent }) => member !== agent).length,
    checkedMiB: Math.round(bytes / 2 ** 20),
    resumes: opened.reduce((sum, { resumes }) => sum + resumes, 0),
    finishedAfterAResume: finished.filter(({ resumes }) => resumes > 0).length,
    endings: tally(opened.map(({ ending }) => ending?.reason ?? "")),
    earlyEndsByCause: tally(
      opened.filter((each) => !hasFinished(each)).map((each) => causeOf(each, patience) ?? "none"),
    ),
    finishedButAuditedOtherwise: finished.filter((each) => !isAuditedAsFinished(each)).length,
    portsClosedByAKilledAgent: opened.filter((each) => each.plan.kind === "port" && sawFalseEnd(each)).length,
    recordings: tally(recordings),
  };
}
