import type { JobHandle, Mesh } from "@muster/client";
import { messageOf, sleep } from "@muster/protocol";
import { persist } from "../persist.ts";
import { Accounts } from "./account.ts";
import { commandOf } from "./command.ts";
import type { PlannedJob } from "./plan.ts";

export interface PublishedJob {
  readonly plan: PlannedJob;
  readonly id: string;
  readonly live: Accounts;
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
  readonly #client: Mesh;
  readonly #ledgerPath: string;

  constructor(client: Mesh, ledgerPath: string) {
    this.#client = client;
    this.#ledgerPath = ledgerPath;
  }

  /** Returns once all are stored. Their watchers go on. */
  async publishAll(plans: readonly PlannedJob[], jobsPerSecond: number): Promise<void> {
    const queue = plans.values();
    const publishInTurn = async (turn: number): Promise<void> => {
      await sleep((turn * 1000) / jobsPerSecond);
      for (const plan of queue) await Promise.all([this.publish(plan), sleep((publishers * 1000) / jobsPerSecond)]);
    };
    await Promise.all(Array.from({ length: publishers }, (_, turn) => publishInTurn(turn)));
  }

  async publish(plan: PlannedJob): Promise<void> {
    const { number, members, options, cancelAfterMs } = plan;
    const request = {
      ...options,
      args: [commandOf(plan)],
      env: { LEDGER: this.#ledgerPath },
      requestId: `job-${number}`,
    };
    const { handle, id } = await persist(async () => {
      const handle = this.#client.run(`L@${members.join(",")}`, "cmd.run", request);
      return { handle, id: await handle.id };
    });
    const live = new Accounts();
    this.jobs.push({ plan, id, live });
    this.#track(`watching job ${number}`, this.#watch(handle, live));
    if (cancelAfterMs !== undefined) {
      this.#track(
        `cancelling job ${number}`,
        sleep(cancelAfterMs).then(() => handle.cancel()),
      );
    }
  }

  async #watch(handle: JobHandle, live: Accounts): Promise<void> {
    for await (const event of handle.events()) {
      if (event.type === "interrupted") this.resumedWatches++;
      live.addEvent(event);
    }
  }

  #track(what: string, work: Promise<unknown>): void {
    this.pending++;
    work
      .catch((error: unknown) => this.errors.push(`${what} failed: ${messageOf(error)}`))
      .finally(() => this.pending--);
  }
}
