import { Bell } from "@muster/protocol";
import { call } from "./call.ts";
import { CycleRun, cycleKey, type Lane, revisionOf } from "./cycle-run.ts";
import type { Body, Resource } from "./handler.ts";
import { depthOf, slowDown } from "./loops.ts";
import type { Cycle } from "./progress.ts";
import { obstacleOf } from "./registry.ts";
import type { Shift } from "./shift.ts";

type NewCycle = Omit<Cycle, "number" | "depth" | "standings">;
type Entries = Record<string, Cycle>;

/** One queue of cycles for each object. They are by id, so a machine that rejoins comes after the one that left. */
export class Lanes {
  readonly #shift: Shift;
  readonly #lanes = new Map<string, Lane>();
  readonly #events = new Map<string, Promise<void>>();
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
  add(change: NewCycle, always = false): Entries {
    const { registry, logger } = this.#shift;
    const { resource, body, causes } = change;
    const chosen = registry.choose(resource, causes, revisionOf(change), ({ id }, reason) =>
      logger.error({ handler: id, [resource]: body.id }, reason),
    );
    const lane = this.#lanes.get(laneKey(change));
    // Whoever is waiting to try again must hear that the object is leaving.
    lane?.bell.ring();
    if (chosen.length === 0 && !always) return {};
    // A change during a handler's turn is probably its doing. A job says so itself.
    const depth = lane?.busy ? (lane.cycles[0]?.depth ?? 0) + 1 : depthOf(body);
    return this.#enqueue({ ...change, number: this.#count + 1, depth, standings: {} });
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

  /** Calls the `event` handlers, in order for each object and apart from its cycles. */
  addEvent(resource: Resource, kind: string, body: Body): void {
    const { registry, limit } = this.#shift;
    const key = laneKey({ resource, body });
    for (const handler of registry.handlersOf(resource).filter(({ cause }) => cause === "event")) {
      const logger = this.#shift.logger.child({ handler: handler.id, [resource]: body.id });
      const obstacle = obstacleOf(handler, { body, old: undefined, new: body });
      if (obstacle?.threw) logger.error(obstacle.reason);
      if (obstacle) continue;
      const turn = { handler, logger, depth: depthOf(body) };
      const done: Promise<void> = (this.#events.get(key) ?? Promise.resolve())
        .then(() => slowDown(turn.depth, logger, this.#shift.signal))
        .then(() => limit(() => call(this.#shift, turn, { kind, body: structuredClone(body) })))
        .catch(
          (error: unknown) =>
            void (this.#shift.signal.aborted || logger.error({ err: error }, "an event handler failed")),
        )
        .finally(() => this.#events.get(key) === done && this.#events.delete(key));
      this.#events.set(key, done);
    }
  }

  #enqueue(cycle: Cycle): Entries {
    const key = laneKey(cycle);
    const known = this.#lanes.get(key);
    const lane = known ?? { cycles: [], bell: new Bell(), busy: false };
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
        await new CycleRun(this.#shift, lane, cycle).run();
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
