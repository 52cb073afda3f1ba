import { Notifier } from "@muster/base";
import { CycleRun, cycleKey, type Lane, revisionOf } from "./cycle-run.ts";
import type { Body, Resource } from "./handler.ts";
import { LoopWatch } from "./loops.ts";
import type { Cycle } from "./progress.ts";
import type { Shift } from "./shift.ts";

type NewCycle = Omit<Cycle, "number" | "depth" | "standings">;
type Entries = Record<string, Cycle>;

/** For each object. */
export const maxQueued = 256;

/** One queue of cycles for each object. They are by id, so a machine that rejoins comes after the one that left. */
export class Lanes {
  readonly #shift: Shift;
  readonly #lanes = new Map<string, Lane>();
  /** What Effects makes of each cycle that came through the log in this shift. */
  readonly #inheritedDepths = new WeakMap<Cycle, Promise<number>>();
  #count = 0;
  #isOpen = false;

  constructor(shift: Shift) {
    this.#shift = shift;
    const unfinished = shift.progress.under<Cycle>("cycle/").map(([, cycle]) => cycle);
    for (const cycle of unfinished.sort((a, b) => a.number - b.number)) this.#enqueue(cycle);
  }

  /** Until now, cycles have only been queued. */
  open(): void {
    this.#isOpen = true;
    for (const [key, lane] of this.#lanes) this.#drive(key, lane);
  }

  /** Queues a cycle if a handler wants it, and returns what the caller must then save. */
  add(change: NewCycle, { always = false, inheritedDepth = Promise.resolve(0) } = {}): Entries {
    const { registry, logger } = this.#shift;
    const { resource, body, causes } = change;
    const chosen = registry.choose(resource, causes, revisionOf(change), ({ id }, reason) =>
      logger.error({ handler: id, [resource]: body.id }, reason),
    );
    if (chosen.length === 0 && !always) return {};
    const lane = this.#lanes.get(laneKey(change));
    const depth = lane?.watch.noteChange() ?? 0;
    const cycle = { ...change, number: this.#count + 1, depth, standings: {} };
    this.#inheritedDepths.set(cycle, inheritedDepth);
    return (lane && this.#fold(lane, change)) ?? this.#enqueue(cycle);
  }

  /** It joins a creation that has not begun, and stands back for an earlier resumption that has not. */
  addResume(change: NewCycle): Entries {
    const cycles =
      this.#lanes
        .get(laneKey(change))
        ?.cycles.filter(({ uid, standings }) => uid === change.uid && Object.keys(standings).length === 0) ?? [];
    if (cycles.some(({ causes }) => causes.includes("resume"))) return {};
    const creation = cycles.find(({ causes }) => causes.includes("create"));
    creation?.causes.push("resume");
    return creation ? { [cycleKey(creation)]: creation } : this.add(change);
  }

  /** Whoever is waiting to try again must hear that the object is leaving, or has gone. */
  wake(resource: Resource, body: Body): void {
    this.#lanes.get(laneKey({ resource, body }))?.notifier.notify();
  }

  /** If the queue is full, makes one update of its last and this one. */
  #fold(lane: Lane, change: NewCycle): Entries | undefined {
    const last = lane.cycles.at(-1);
    const isUpdate = ({ uid, causes }: NewCycle): boolean => uid === change.uid && causes.includes("update");
    if (lane.cycles.length < maxQueued || !last || !isUpdate(last) || !isUpdate(change)) return undefined;
    const message = `${maxQueued} changes wait for its handlers, so further updates are folded into one`;
    if (!lane.hasOverflowed) this.#shift.logger.warn({ [change.resource]: change.body.id }, message);
    lane.hasOverflowed = true;
    const folded = { ...last, body: change.body };
    lane.cycles[lane.cycles.length - 1] = folded;
    return { [cycleKey(folded)]: folded };
  }

  #enqueue(cycle: Cycle): Entries {
    const key = laneKey(cycle);
    const known = this.#lanes.get(key);
    const lane = known ?? { cycles: [], notifier: new Notifier(), watch: new LoopWatch() };
    this.#count = cycle.number;
    this.#lanes.set(key, lane);
    lane.cycles.push(cycle);
    // Not before the caller has saved it.
    if (!known && this.#isOpen) queueMicrotask(() => this.#drive(key, lane));
    return { [cycleKey(cycle)]: cycle };
  }

  async #drive(key: string, lane: Lane): Promise<void> {
    try {
      for (let cycle = lane.cycles[0]; cycle; cycle = lane.cycles[0]) {
        await new CycleRun(this.#shift, lane, cycle).run((await this.#inheritedDepths.get(cycle)) ?? 0);
        lane.cycles.shift();
      }
      this.#lanes.delete(key);
    } catch (error) {
      this.#shift.fail(error);
    }
  }
}

function laneKey({ resource, body }: Pick<Cycle, "resource" | "body">): string {
  return `${resource}/${body.id}`;
}
