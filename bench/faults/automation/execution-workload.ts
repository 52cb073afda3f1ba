import { messageOf, sleep } from "@muster/base";
import type { Mesh, StepState } from "@muster/client";
import { hasCode } from "@muster/protocol";
import { retryWhileUnavailable } from "../../retry.ts";
import type { ExecutionEvidence } from "./check.ts";
import type { PlannedExecution, TraceLine } from "./runbooks.ts";

const starters = 4;

/** The people who start executions, and pause, cancel and resume them. */
export class ExecutionWorkload {
  /** What went wrong that a client should never see. */
  readonly errors: string[] = [];
  /** Executions that are still being watched or steered. */
  pending = 0;
  /** The lost steps whose end a person has had to give. */
  resolved = 0;
  readonly #client: Mesh;
  readonly #started = new Map<string, PlannedExecution>();

  constructor(client: Mesh) {
    this.#client = client;
  }

  /** Returns once they are all stored. */
  async startAll(plans: readonly PlannedExecution[], perSecond: number): Promise<void> {
    const queue = plans.values();
    const startFromQueue = async (index: number): Promise<void> => {
      await sleep((index * 1000) / perSecond);
      for (const plan of queue) await Promise.all([this.#start(plan), sleep((starters * 1000) / perSecond)]);
    };
    await Promise.all(Array.from({ length: starters }, (_, index) => startFromQueue(index)));
  }

  /** Does what a person does about a step that stays lost: looks at the machine, and says how the step ended. */
  async resolveLostSteps(trace: readonly TraceLine[]): Promise<void> {
    const { executions } = this.#client;
    const running = await executions.list({ state: "running", limit: 1000 });
    for (const { id } of running.executions.filter(({ counts }) => counts.lost > 0)) {
      for (const { agent, job } of (await executions.get(id)).steps.filter(({ status }) => status === "lost")) {
        const hasEnded = trace.some((line) => line.event === "end" && line.job === job && line.member === agent);
        const resolved = await executions.resolve(id, agent, hasEnded ? "succeeded" : "failed").catch(unlessOver);
        this.resolved += Number(resolved !== undefined);
      }
    }
  }

  async gather(trace: readonly TraceLine[]): Promise<ExecutionEvidence[]> {
    const evidence: ExecutionEvidence[] = [];
    for (const [id, { number, members }] of this.#started) {
      const states: StepState[] = [];
      for await (const event of this.#client.executions.watch(id).events()) {
        if (event.type === "step") states.push(event.state);
        if (event.type !== "execution") continue;
        evidence.push({
          members,
          execution: event.execution,
          states,
          trace: trace.filter((at) => at.number === number),
        });
        break;
      }
    }
    return evidence;
  }

  async #start(plan: PlannedExecution): Promise<void> {
    const { number, failing, members, runbook } = plan;
    const options = { parameters: { number, failing }, limit: `L@${members.join()}`, requestId: `execution-${number}` };
    const id = await retryWhileUnavailable(() => this.#client.runbooks.run(runbook, options).id, "RESOURCE_EXHAUSTED");
    this.#started.set(id, plan);
    this.pending++;
    this.#steer(id, plan)
      .catch((error: unknown) => this.errors.push(`steering the execution ${id} failed: ${messageOf(error)}`))
      .finally(() => this.pending--);
  }

  async #steer(id: string, { control, controlAfterMs, resumes }: PlannedExecution): Promise<void> {
    const { executions } = this.#client;
    const insist = <Value>(call: () => Promise<Value>): Promise<Value | undefined> =>
      retryWhileUnavailable(call, "RESOURCE_EXHAUSTED").catch(unlessOver);
    const finished = () => insist(() => executions.watch(id).finished());
    await sleep(controlAfterMs);
    if (control === "pause" && (await insist(() => executions.pause(id)))) {
      await sleep(controlAfterMs);
      await insist(() => executions.resume(id));
    } else if (control.startsWith("cancel")) await insist(() => executions.cancel(id, { undo: control !== "cancel" }));
    if ((await finished())?.state !== "failed" || !resumes) return;
    await insist(() => executions.resume(id));
    await finished();
  }
}

function unlessOver(error: unknown): undefined {
  if (!hasCode(error, "FAILED_PRECONDITION")) throw error;
}
