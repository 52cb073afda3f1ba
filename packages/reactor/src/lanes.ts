import { Bell, sleep } from "@muster/protocol";
import { call } from "./call.ts";
import { CycleRun, cycleKey, type Lane, revisionOf } from "./cycle-run.ts";
import type { Body, Handler, Resource } from "./handler.ts";
import { depthOf, LoopWatch, slowDown } from "./loops.ts";
import type { Cycle } from "./progress.ts";
import { obstacleOf } from "./registry.ts";
import type { Shift } from "./shift.ts";

type NewCycle = Omit<Cycle, "number" | "depth" | "standings">;
type Entries = Record<string, Cycle>;

interface EventLane {
  readonly watch: LoopWatch;
  last: Promise<void>;
}

/** How long a change may take to come back through the log. */
const echoMs = 50;

/** One queue of cycles for each object. They are by id, so a machine that rejoins comes after the one that left. */
export class Lanes {
  readonly #shift: Shift;
  readonly #lanes = new Map<string, Lane>();
  readonly #events = new Map<string, EventLane>();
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
    const depth = lane?.watch.noteChange() ?? 0;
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
    const { registry, limit, signal } = this.#shift;
    const key = laneKey({ resource, body });
    const loggerOf = ({ id }: Handler) => this.#shift.logger.child({ handler: id, [resource]: body.id });
    const handlers = registry.handlersOf(resource).filter((handler) => {
      if (handler.cause !== "event") return false;
      const obstacle = obstacleOf(handler, { body, old: undefined, new: body });
      if (obstacle?.threw) loggerOf(handler).error(obstacle.reason);
      return !obstacle;
    });
    if (handlers.length === 0) return;

    const lane = this.#events.get(key) ?? { watch: new LoopWatch(), last: Promise.resolve() };
    const suspected = lane.watch.noteChange();
    const run = async (): Promise<void> => {
      const depth = Math.max(depthOf(body), await lane.watch.confirm(suspected, signal));
      for (const handler of handlers) {
        const logger = loggerOf(handler);
        await slowDown(depth, logger, signal);
        let hasEdited = false;
        const onEdit = (): void => {
          hasEdited = true;
        };
        const endTurn = await limit(async () => {
          const end = lane.watch.beginTurn(suspected);
          await call(this.#shift, { handler, logger, depth, onEdit }, { kind, body: structuredClone(body) }).catch(
            (err: unknown) => signal.aborted || logger.error({ err }, "an event handler failed"),
          );
          return end;
        });
        if (hasEdited) await sleep(echoMs, signal);
        endTurn();
      }
    };
    const done: Promise<void> = lane.last
      .then(run)
      .catch(this.#shift.fail)
      .finally(() => lane.last === done && this.#events.delete(key));
    lane.last = done;
    this.#events.set(key, lane);
  }

  #enqueue(cycle: Cycle): Entries {
    const key = laneKey(cycle);
    const known = this.#lanes.get(key);
    const lane = known ?? { cycles: [], bell: new Bell(), watch: new LoopWatch() };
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
