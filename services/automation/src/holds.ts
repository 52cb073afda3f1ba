import { randomUUID } from "node:crypto";
import type { Call } from "@muster/runtime";
import { actingFor, explainOldPeer, type Peers } from "./peers.ts";
import type { WorkStore } from "./work/work-store.ts";
import type { Driver } from "./work/worker.ts";

/** Far longer than the call that makes a hold can take. */
const unnamedMs = 3_600_000;

/** Keeps the file service from deleting the files of runbooks, executions and schedules. */
export class Holds implements Driver {
  readonly concurrency = 16;
  readonly #peers: Peers;
  readonly #work: WorkStore;

  constructor(peers: Peers, work: WorkStore) {
    this.#peers = peers;
    this.#work = work;
  }

  /**
   * Returns the id that a record must name. The hold's release is queued first, and storing the record takes it off the
   * queue. So no crash or refusal leaves a hold behind.
   */
  async place(contents: readonly string[], call: Pick<Call, "caller" | "signal">): Promise<string | undefined> {
    if (contents.length === 0) return undefined;
    const holdId = randomUUID();
    await this.#work.enqueue("hold", holdId, unnamedMs);
    await this.#peers.holds
      .HoldContents({ holdId, sha256: [...new Set(contents)] }, actingFor(call))
      .catch(explainOldPeer);
    return holdId;
  }

  async drive(holdId: string, { signal }: { readonly signal: AbortSignal }): Promise<undefined> {
    await this.#peers.holds.ReleaseHold({ holdId }, { signal });
    return undefined;
  }
}
