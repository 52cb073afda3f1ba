import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf, sleep } from "@muster/base";
import type { JobHandle, Mesh } from "@muster/client";
import { hasCode } from "@muster/protocol";
import { retryWhileUnavailable } from "../retry.ts";
import { commandOf, moduleName } from "./command.ts";
import { Files } from "./files.ts";
import { Observations } from "./observations.ts";
import type { PlannedJob } from "./plan.ts";

export interface PublishedJob {
  readonly plan: PlannedJob;
  readonly id: string;
  readonly live: Observations;
  /** By `performance.now()`: before it was published, and when its watcher ended. */
  readonly beganAt: number;
  endedAt?: number;
}

/** Few enough that an outage does not use up the jobs, and enough that it catches several in mid-publish. */
const publishers = 4;

/** The mesh's clients: they publish jobs, cancel some, and watch each from its start to its end. */
export class Workload {
  readonly jobs: PublishedJob[] = [];
  /** What went wrong that a client should never see. */
  readonly errors: string[] = [];
  /** Watchers and cancellations that have not ended. */
  pending = 0;
  resumedWatches = 0;
  /** Rollouts that were paused while some of their runs were waiting. */
  pauses = 0;
  readonly ledgerPath: string;
  readonly files: Files;
  readonly #client: Mesh;

  constructor(client: Mesh, dir: string) {
    this.#client = client;
    this.ledgerPath = join(dir, "ledger");
    this.files = new Files(dir);
    writeFileSync(this.ledgerPath, "");
  }

  /** Returns once all the jobs are stored. Their watchers go on. */
  async publishAll(plans: readonly PlannedJob[], jobsPerSecond: number): Promise<void> {
    const queue = plans.values();
    const publishFromQueue = async (index: number): Promise<void> => {
      await sleep((index * 1000) / jobsPerSecond);
      for (const plan of queue) await Promise.all([this.publish(plan), sleep((publishers * 1000) / jobsPerSecond)]);
    };
    await Promise.all(Array.from({ length: publishers }, (_, index) => publishFromQueue(index)));
  }

  async publish(plan: PlannedJob): Promise<void> {
    const { number, cancelAfterMs } = plan;
    const beganAt = performance.now();
    const start = this.#starterOf(plan);
    const { handle, id } = await retryWhileUnavailable(async () => {
      const handle = start();
      return { handle, id: await handle.id };
    }, "RESOURCE_EXHAUSTED");
    const job: PublishedJob = { plan, id, live: new Observations(), beganAt };
    this.jobs.push(job);
    this.#track(`watching job ${number}`, this.#watch(handle, job));
    if (plan.pause) this.#track(`pausing job ${number}`, this.#pause(handle, plan.pause));
    if (cancelAfterMs !== undefined) {
      this.#track(
        `cancelling job ${number}`,
        sleep(cancelAfterMs).then(() => handle.cancel()),
      );
    }
  }

  #starterOf(plan: PlannedJob): () => JobHandle {
    const { kind, number, members, pauseMs } = plan;
    const [client, target] = [this.#client, `L@${members.join(",")}`];
    const options = { ...plan.options, env: { LEDGER: this.ledgerPath }, requestId: `job-${number}` };
    if (kind === "command") return () => client.run(target, "cmd.run", { ...options, args: [commandOf(plan)] });
    if (kind === "module")
      return () => client.run(target, moduleName, { ...options, kwargs: { number, pause: pauseMs / 1000 } });
    const source = this.files.writeSource(plan);
    if (kind === "pull") return () => client.pull(target, source, this.files.pulledDir, options);
    return () => client.push(target, source, this.files.destinationOf(plan), options);
  }

  async #watch(handle: JobHandle, job: PublishedJob): Promise<void> {
    for await (const event of handle.events()) {
      if (event.type === "interrupted") this.resumedWatches++;
      job.live.addEvent(event);
    }
    job.endedAt = performance.now();
  }

  /** Throws if a run that was waiting when the pause was stored is sent before the rollout is resumed. */
  async #pause(handle: JobHandle, { afterMs, forMs }: NonNullable<PlannedJob["pause"]>): Promise<void> {
    const unlessOver = (error: unknown): void => {
      if (!hasCode(error, "FAILED_PRECONDITION")) throw error;
    };
    const withStatus = async (...statuses: string[]): Promise<string[]> =>
      (await retryWhileUnavailable(async () => this.#client.runs(await handle.id)))
        .filter(({ status }) => statuses.includes(status))
        .map(({ agent }) => agent);
    await sleep(afterMs);
    if (!(await handle.pause().catch(unlessOver))) return;
    const waiting = await withStatus("queued", "held");
    this.pauses += Number(waiting.length > 0);
    await sleep(forMs);
    const unsent = await withStatus("queued", "held", "skipped", "unreachable");
    await handle.resume().catch(unlessOver);
    const sent = waiting.filter((member) => !unsent.includes(member));
    if (sent.length > 0) throw new Error(`the runs of ${sent.join(", ")} were sent during the pause`);
  }

  #track(what: string, work: Promise<unknown>): void {
    this.pending++;
    work
      .catch((error: unknown) => this.errors.push(`${what} failed: ${messageOf(error)}`))
      .finally(() => this.pending--);
  }
}
