import { sleep } from "@muster/base";
import type { Mesh, ScheduleOptions } from "@muster/client";
import { automationLabels, overlapRules } from "@muster/protocol";
import { retryWhileUnavailable } from "../../retry.ts";
import type { Random } from "../random.ts";
import { missingSlots, type ScheduleEvidence } from "./check.ts";
import { commandOf } from "./runbooks.ts";

const everyMs = 2000;

interface Added {
  readonly name: string;
  readonly options: ScheduleOptions;
  readonly firstAt: number;
  lastAt: number;
}

/** Schedules with every rule, and somebody who keeps editing and pausing them. */
export class ScheduleWorkload {
  edits = 0;
  readonly #client: Mesh;
  readonly #added: Added[] = [];

  constructor(client: Mesh) {
    this.#client = client;
  }

  async add(count: number, members: readonly string[], dir: string): Promise<void> {
    for (let i = 0; i < count; i++) {
      const [name, target] = [`schedule-${i}`, members[i % members.length] ?? ""];
      const options = {
        everyMs,
        overlap: overlapRules[i % overlapRules.length],
        catchUpMs: i % 2 ? 10_000 : undefined,
        jitterMs: i % 5 === 4 ? 1000 : undefined,
        ...(i % 4 === 3
          ? { runbook: { name: "at-once", limit: target } }
          : { job: { target, function: "cmd.run", args: [commandOf(dir, "slot")] } }),
      };
      const firstAt = Date.parse((await this.#client.schedules.add(name, options)).next[0] ?? "");
      this.#added.push({ name, options, firstAt, lastAt: firstAt });
    }
  }

  /** Returns once so many slots have been due, and `isDone`. */
  async editUntil(slots: number, isDone: () => boolean, random: Random): Promise<void> {
    const { schedules } = this.#client;
    const insist = <Value>(call: () => Promise<Value>): Promise<Value> =>
      retryWhileUnavailable(call, "RESOURCE_EXHAUSTED");
    while (!isDone() || this.#slotsDue < slots) {
      const { name, options } = random.shuffled(this.#added)[0] as Added;
      const pauses = random.oneIn(4);
      // A new title makes it another job, which must not start a second time for a slot that is under way.
      const job = options.job && { ...options.job, title: `edit ${++this.edits}` };
      await insist<unknown>(() => (pauses ? schedules.pause(name) : schedules.add(name, { ...options, job })));
      await sleep(random.between(200, 3000));
      if (pauses) await insist(() => schedules.resume(name));
      this.#noteLastSlots(await insist(() => schedules.list()));
    }
  }

  /** From then on no slot starts. */
  async pauseAll(): Promise<void> {
    const { schedules } = this.#client;
    for (const { name } of this.#added) await retryWhileUnavailable(() => schedules.pause(name));
    for (const [i, { next }] of (await Promise.all(this.#added.map(({ name }) => schedules.get(name)))).entries()) {
      (this.#added[i] as Added).lastAt = Date.parse(next[0] ?? "");
    }
  }

  async hasEveryEntry(): Promise<boolean> {
    return (await this.#ledgers()).every((ledger) => missingSlots(ledger).length === 0);
  }

  async gather(): Promise<ScheduleEvidence[]> {
    const { executions } = await this.#client.executions.list({ runbook: "at-once", limit: 100_000 });
    const startedBy = async (name: string): Promise<string[]> => {
      const own = executions.filter(({ schedule }) => schedule === name);
      if (own.length > 0) return own.map(({ id }) => id);
      const { jobs } = await this.#client.jobs({ labels: { [automationLabels.schedule]: name }, limit: 100_000 });
      return jobs.map(({ id }) => id);
    };
    const ledgers = await this.#ledgers();
    return Promise.all(ledgers.map(async (ledger) => ({ ...ledger, started: await startedBy(ledger.name) })));
  }

  get #slotsDue(): number {
    return this.#added.reduce((sum, { firstAt, lastAt }) => sum + (lastAt - firstAt) / everyMs, 0);
  }

  #noteLastSlots(listed: Awaited<ReturnType<Mesh["schedules"]["list"]>>): void {
    for (const added of this.#added) {
      const at = listed.find(({ name }) => name === added.name)?.last?.at;
      if (at) added.lastAt = Date.parse(at);
    }
  }

  #ledgers(): Promise<Omit<ScheduleEvidence, "started">[]> {
    const ledgerOf = async ({ name, firstAt, lastAt }: Added) => {
      const { slots } = await this.#client.schedules.get(name, { limit: 1000 });
      return { name, firstAt, lastAt, everyMs, slots };
    };
    return Promise.all(this.#added.map(ledgerOf));
  }
}
