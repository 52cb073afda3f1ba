import { once, setMaxListeners } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { messageOf, sleep } from "@muster/base";
import { until } from "../../../test/support/process.ts";
import { type Report, secondsSince, tally } from "../../report.ts";
import { FaultInjector } from "../fault-injector.ts";
import { Random } from "../random.ts";
import { serversOf, startAutomationReplicas } from "../targets.ts";
import { type FaultTestbed, untilMembersAreIdle, withTestbed } from "../testbed.ts";
import { executionViolations, repeatedRuns, scheduleViolations } from "./check.ts";
import { ExecutionWorkload } from "./execution-workload.ts";
import { planExecution, readTrace, runbooksOf } from "./runbooks.ts";
import { ScheduleWorkload } from "./schedule-workload.ts";

export interface AutomationFaultOptions {
  readonly seed: number;
  readonly executions: number;
  readonly executionsPerSecond: number;
  readonly slots: number;
  readonly schedules: number;
  readonly agents: number;
  readonly contexts: number;
  readonly maxOutageMs: number;
}

export const fullAutomationSize = {
  executions: 1000,
  executionsPerSecond: 5,
  slots: 1000,
  schedules: 12,
  agents: 10,
  contexts: 2,
  maxOutageMs: 22_000,
};

/** A step of an hour would push a schedule's entries out of its ledger, and then leave it with no slot for hours. */
const clockStepMs = 5000;

/** Room for a slot whose start is in doubt, which is called missed only when no attempt can still store its job. */
const settleMs = 150_000;

/** The fault run's second part: executions, schedules and a notification, on two replicas of the automation service. */
export async function runAutomationFaults(options: AutomationFaultOptions) {
  const toldOf = new Set<string>();
  const receiver = createServer(async (request, response) => {
    const message = await json(request).catch(() => undefined);
    const { type, data } = (message ?? {}) as { type?: string; data: { execution: string } };
    if (type === "execution.failed") toldOf.add(data.execution);
    response.end();
  });
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  try {
    const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;
    return await withTestbed(options, (testbed) => runOn(testbed, options, { url, toldOf }));
  } finally {
    receiver.close().closeAllConnections();
  }
}

async function runOn(
  testbed: FaultTestbed,
  { seed, maxOutageMs, ...size }: AutomationFaultOptions,
  { url, toldOf }: { readonly url: string; readonly toldOf: ReadonlySet<string> },
) {
  const { mesh, agents, members } = testbed;
  const { client } = mesh;
  const servers = [...serversOf(mesh), ...(await startAutomationReplicas(mesh, 2))];
  const dir = join(mesh.root, "automation");
  mkdirSync(dir);
  writeFileSync(join(dir, "trace"), "");
  await until("the automation service", () => client.notifications.add("failures", { url, on: ["failed"] }));
  for (const runbook of runbooksOf(dir, members.agents[0] ?? "")) {
    writeFileSync(join(dir, "runbook.yml"), JSON.stringify(runbook));
    await client.runbooks.add(join(dir, "runbook.yml"));
  }

  const startMs = performance.now();
  const [executions, schedules] = [new ExecutionWorkload(client), new ScheduleWorkload(client)];
  const [random, present] = [new Random(seed, "executions"), [...members.agents, ...members.contexts]];
  const plans = Array.from({ length: size.executions }, (_, i) => planExecution(random, i + 1, present));
  await schedules.add(size.schedules, present, dir);
  const done = new AbortController();
  setMaxListeners(0, done.signal);
  const injector = new FaultInjector(maxOutageMs, done.signal);
  let areAllStarted = false;
  const outcomes = await Promise.allSettled([
    executions.startAll(plans, size.executionsPerSecond).finally(() => {
      areAllStarted = true;
    }),
    schedules.editUntil(size.slots, () => areAllStarted, new Random(seed, "edits")).finally(() => done.abort()),
    injector.injectServerFaults(servers, new Random(seed, "servers")),
    injector.injectRedisFaults(mesh, new Random(seed, "redis"), clockStepMs),
    ...agents.map((agent, i) => injector.injectAgentFaults(agent, i, new Random(seed, `agent ${i}`))),
  ]);
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;

  const settle = async (): Promise<void> => {
    await schedules.pauseAll();
    await untilMembersAreIdle(testbed, settleMs);
    const hasSettled = async (): Promise<boolean> => {
      await executions.resolveLostSteps(readTrace(dir));
      const [running] = (await client.executions.list({ state: "running" })).executions;
      const isOver = !running && executions.pending === 0 && (await schedules.hasEveryEntry());
      return (isOver && (await client.notifications.list())[0]?.waiting === 0) || sleep(500).then(() => false);
    };
    await until("every execution to end, every slot to have its entry, and every message to go", hasSettled, settleMs);
  };
  const unsettled = await settle().then(
    () => [],
    (error: unknown) => [messageOf(error)],
  );
  const trace = readTrace(dir);
  const [ofExecutions, ofSchedules] = [await executions.gather(trace), await schedules.gather()];
  const slots = ofSchedules.flatMap((each) => each.slots.filter(({ at }) => Date.parse(at) < each.lastAt));
  const starts = trace.filter(({ event, number }) => event === "start" && number > 0);
  const states = ofExecutions.flatMap((each) => each.states);
  const untold = ofExecutions.filter(({ execution }) => execution.state === "failed" && !toldOf.has(execution.id));
  return {
    figures: {
      seed,
      seconds: secondsSince(startMs),
      executions: ofExecutions.length,
      executionsByState: tally(ofExecutions.map(({ execution }) => execution.state)),
      resumed: ofExecutions.filter(({ execution }) => execution.resumes).length,
      stepsStarted: starts.length,
      undosStarted: starts.filter(({ action }) => action.startsWith("undo")).length,
      stepsRetried: states.filter(({ retrying }) => retrying).length,
      stepsLost: states.filter(({ status }) => status === "lost").length,
      stepsResolved: executions.resolved,
      slots: slots.length,
      slotsByOutcome: tally(slots.map(({ outcome = "none" }) => outcome)),
      scheduleEdits: schedules.edits,
      failuresToldOf: toldOf.size,
      faults: injector.faults.length,
      faultsByKind: tally(injector.faults),
    },
    violations: [
      ...injector.crashes,
      ...executions.errors,
      ...unsettled,
      ...ofExecutions.flatMap(executionViolations),
      ...ofSchedules.flatMap(scheduleViolations),
      ...repeatedRuns(trace),
      ...untold.map(({ execution }) => `no message told that the execution ${execution.id} failed`),
    ],
  } satisfies Report<object>;
}
