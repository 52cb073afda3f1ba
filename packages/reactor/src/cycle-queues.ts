import { Notifier } from "@muster/base";
import type { ActiveReactor } from "./active-reactor.ts";
import { type CycleQueue, CycleRun, cycleKey, revisionOf } from "./cycle-run.ts";
import type { Body, Resource } from "./handler.ts";
import { LoopDetector } from "./loops.ts";
import type { Cycle } from "./progress.ts";

type NewCycle = Omit<Cycle, "number" | "depth" | "standings">;
type Entries = Record<string, Cycle>;

/** The most cycles, or events, that may wait for one object. */
export const maxQueued = 256;

/**
 * One queue of cycles for each object. Queues are keyed by id, not uid, so a machine that rejoins waits for the cycles
 * of the machine that left.
 */
export class CycleQueues {
  readonly #reactor: ActiveReactor;
  readonly #queues = new Map<string, CycleQueue>();
  /** The EffectTracker's depth for each cycle that came through the log since this copy became active. */
  readonly #inheritedDepths = new WeakMap<Cycle, Promise<number>>();
  #lastNumber = 0;
  #isOpen = false;

  constructor(reactor: ActiveReactor) {
    this.#reactor = reactor;
    const unfinished = reactor.progress.under<Cycle>("cycle/").map(([, cycle]) => cycle);
    for (const cycle of unfinished.sort((a, b) => a.number - b.number)) this.#enqueue(cycle);
  }

  /** Starts running cycles. Until this is called, they are only queued. */
  open(): void {
    this.#isOpen = true;
    for (const [key, queue] of this.#queues) this.#drain(key, queue);
  }

  /** Queues a cycle if a handler wants it, and returns what the caller must then save. */
  add(change: NewCycle, { always = false, inheritedDepth = Promise.resolve(0) } = {}): Entries {
    const { registry, logger } = this.#reactor;
    const { resource, body, causes } = change;
    const chosen = registry.choose(resource, causes, revisionOf(change), ({ id }, reason) =>
      logger.error({ handler: id, [resource]: body.id }, reason),
    );
    if (chosen.length === 0 && !always) return {};
    const queue = this.#queues.get(queueKey(change));
    const depth = queue?.loopDetector.recordChange() ?? 0;
    const cycle = { ...change, number: this.#lastNumber + 1, depth, standings: {} };
    this.#inheritedDepths.set(cycle, inheritedDepth);
    return (queue && this.#mergeUpdate(queue, change)) ?? this.#enqueue(cycle);
  }

  /**
   * Queues a `resume` cycle. It is added to a `create` cycle that has not begun, and dropped if a `resume` already
   * waits.
   */
  addResume(change: NewCycle): Entries {
    const cycles =
      this.#queues
        .get(queueKey(change))
        ?.cycles.filter(({ uid, standings }) => uid === change.uid && Object.keys(standings).length === 0) ?? [];
    if (cycles.some(({ causes }) => causes.includes("resume"))) return {};
    const creation = cycles.find(({ causes }) => causes.includes("create"));
    creation?.causes.push("resume");
    return creation ? { [cycleKey(creation)]: creation } : this.add(change);
  }

  /** Wakes a cycle that is waiting to retry, so that it sees if the object is leaving or has gone. */
  wake(resource: Resource, body: Body): void {
    this.#queues.get(queueKey({ resource, body }))?.notifier.notify();
  }

  /** If the queue is full, merges this update into the queue's last update. */
  #mergeUpdate(queue: CycleQueue, change: NewCycle): Entries | undefined {
    const last = queue.cycles.at(-1);
    const isUpdate = ({ uid, causes }: NewCycle): boolean => uid === change.uid && causes.includes("update");
    if (queue.cycles.length < maxQueued || !last || !isUpdate(last) || !isUpdate(change)) return undefined;
    const message = `${maxQueued} changes wait for its handlers, so further updates are folded into one`;
    if (!queue.hasOverflowed) this.#reactor.logger.warn({ [change.resource]: change.body.id }, message);
    queue.hasOverflowed = true;
    const merged = { ...last, body: change.body };
    queue.cycles[queue.cycles.length - 1] = merged;
    return { [cycleKey(merged)]: merged };
  }

  #enqueue(cycle: Cycle): Entries {
    const key = queueKey(cycle);
    const existing = this.#queues.get(key);
    const queue = existing ?? { cycles: [], notifier: new Notifier(), loopDetector: new LoopDetector() };
    this.#lastNumber = cycle.number;
    this.#queues.set(key, queue);
    queue.cycles.push(cycle);
    // Deferred, so that the caller saves the cycle before it runs.
    if (!existing && this.#isOpen) queueMicrotask(() => this.#drain(key, queue));
    return { [cycleKey(cycle)]: cycle };
  }

  async #drain(key: string, queue: CycleQueue): Promise<void> {
    try {
      for (let cycle = queue.cycles[0]; cycle; cycle = queue.cycles[0]) {
        await new CycleRun(this.#reactor, queue, cycle).run((await this.#inheritedDepths.get(cycle)) ?? 0);
        queue.cycles.shift();
      }
      this.#queues.delete(key);
    } catch (error) {
      this.#reactor.fail(error);
    }
  }
}

function queueKey({ resource, body }: Pick<Cycle, "resource" | "body">): string {
  return `${resource}/${body.id}`;
}
