import { setMaxListeners } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, sleep } from "@muster/base";
import { connect, type Mesh, type Result } from "@muster/client";
import { hasCode } from "@muster/protocol";
import { TcpProxy } from "../../test/support/network.ts";
import type { TestMesh } from "../../test/support/test-mesh.ts";
import { secondsSince, tally } from "../report.ts";
import { retryWhileUnavailable } from "../retry.ts";
import { FaultInjector } from "./fault-injector.ts";
import { Random } from "./random.ts";
import { type FaultTarget, serversOf, startSecondPublisher } from "./targets.ts";
import { untilMembersAreIdle, withTestbed } from "./testbed.ts";

export interface StepFaultOptions {
  readonly seed: number;
  readonly steps: number;
  readonly agents: number;
  readonly maxOutageMs: number;
}

export const fullStepSize = { steps: 3000, agents: 6, maxOutageMs: 22_000 };

/** No play lasts long enough to need a report. */
const stepsPerPlay = 10;

interface Taken {
  readonly name: string;
  readonly member: string;
  readonly stdout: string;
  readonly from: number;
  readonly to: number;
  /** Undefined if the step needed a job, or the mesh could not be reached before it was sent. */
  readonly result: Result | undefined;
}

/** The fault run's fourth part: the steps of plays, from three callers through two publishers. */
export function runStepFaults({ seed, steps, agents: agentCount, maxOutageMs }: StepFaultOptions) {
  const [replicas, links]: [FaultTarget[], TcpProxy[]] = [[], []];
  async function startPublishers(mesh: TestMesh): Promise<number[]> {
    const { replica, ports } = await startSecondPublisher(mesh);
    replicas.push(replica);
    for (const port of ports) links.push(await TcpProxy.to(port));
    return ports;
  }

  return withTestbed({ agents: agentCount, contexts: 0, startPublishers }, async (testbed) => {
    const { mesh, agents } = testbed;
    const ledger = join(mesh.root, "ledger");
    writeFileSync(ledger, "");
    const clients = await Promise.all(links.map(({ address }) => connect({ dir: mesh.dir, server: address })));
    const [taken, errors]: [Taken[], string[]] = [[], []];

    async function keepStepping(client: Mesh, member: string, caller: string): Promise<void> {
      const random = new Random(seed, caller);
      for (let i = 0, play = ""; taken.filter(({ result }) => result).length < steps; i++) {
        if (i % stepsPerPlay === 0)
          play = await retryWhileUnavailable(() => client.plays.begin([member]), "RESOURCE_EXHAUSTED");
        const name = `${caller}-${i}`;
        const [lines, pauseMs] = [random.oneIn(40) ? 300_000 : random.between(0, 20), random.between(0, 800)];
        const script = `echo start ${name} >> ${ledger}; seq ${lines}; sleep ${pauseMs / 1000}; echo ${name}`;
        const stdout = `${Array.from({ length: lines }, (_, line) => `${line + 1}\n`).join("")}${name}\n`;
        const from = performance.now();
        const result = await client.plays
          .runStep(play, member, "playbook.command", { args: ["sh", "-c", script] })
          .catch(
            (error: unknown) => void (hasCode(error, "UNAVAILABLE") || errors.push(`${name}: ${messageOf(error)}`)),
          );
        taken.push({ name, member, stdout, from, to: performance.now(), result });
        if (!result) await sleep(250);
      }
    }

    const startMs = performance.now();
    const done = new AbortController();
    setMaxListeners(0, done.signal);
    const injector = new FaultInjector(maxOutageMs, done.signal);
    const callers = clients.flatMap((client, i) =>
      agents.map(({ id }) => keepStepping(client, id, `${id}-caller-${i}`)),
    );
    const outcomes = await Promise.allSettled([
      Promise.all(callers).finally(() => done.abort()),
      injector.injectServerFaults([...serversOf(mesh), ...replicas], new Random(seed, "servers")),
      injector.injectRedisFaults(mesh, new Random(seed, "redis"), 3_600_000),
      ...agents.map((agent, i) => injector.injectAgentFaults(agent, i, new Random(seed, `agent ${i}`))),
      ...links.map((link, i) => injector.injectLinkFaults(`caller-${i}`, link, new Random(seed, `link ${i}`))),
    ]);
    await Promise.all(clients.map((client) => client.close()));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
    await untilMembersAreIdle(testbed, 75_000);

    const starts = tally(readFileSync(ledger, "utf8").split("\n"));
    const broken = taken.flatMap((step) => {
      // The agent may have been away since before the step, and its journal stays changed until it restarts.
      const isDisturbed = injector.faultsOf(step.member, step.from - 30_000, step.to).length > 0;
      const problem = problemOf(step, starts[`start ${step.name}`] ?? 0, isDisturbed);
      return problem ? `${step.name} ${problem}: ${JSON.stringify({ ...step.result, stdout: undefined })}` : [];
    });
    return {
      figures: {
        seed,
        seconds: secondsSince(startMs),
        results: tally(taken.map(({ result }) => result?.status ?? "not sent")),
        faults: injector.faults.length,
        faultsByKind: tally(injector.faults),
      },
      violations: [...injector.crashes, ...errors, ...broken],
    };
  }).finally(() => {
    for (const link of links) link.close();
  });
}

/** `isDisturbed` says whether the step's agent met a fault of its own. */
function problemOf({ result, stdout }: Taken, starts: number, isDisturbed: boolean): string | undefined {
  if (starts > 1) return `started ${starts} times`;
  if (result === undefined || result.status === "skipped") return starts > 0 ? "started after all" : undefined;
  const isWhole = result.status === "succeeded" && !result.truncated;
  if (isWhole) return starts === 1 && result.stdout === stdout ? undefined : "has a result that is not true";
  return isDisturbed ? undefined : "lost its result, though nothing happened to its agent";
}
