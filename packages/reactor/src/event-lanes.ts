import { call } from "./call.ts";
import type { Body, Handler, Logger, Resource } from "./handler.ts";
import { maxQueued } from "./lanes.ts";
import { depthOf, LoopWatch, slowDown } from "./loops.ts";
import { obstacleOf } from "./registry.ts";
import type { Shift } from "./shift.ts";

export interface LogEvent {
  readonly resource: Resource;
  readonly kind: string;
  readonly body: Body;
  /** What Effects made of it. */
  readonly inheritedDepth: Promise<number>;
}

interface Queued extends LogEvent {
  readonly handlers: readonly Handler[];
  /** What its lane's LoopWatch made of it. */
  readonly depth: number;
}

interface EventLane {
  readonly waiting: Queued[];
  readonly watch: LoopWatch;
  hasOverflowed?: true;
}

/** Calls the `event` handlers, in order for each object and apart from its cycles. Nothing of this is stored. */
export class EventLanes {
  readonly #shift: Shift;
  readonly #lanes = new Map<string, EventLane>();

  constructor(shift: Shift) {
    this.#shift = shift;
  }

  add(event: LogEvent): void {
    const { resource, body } = event;
    const handlers = this.#shift.registry.handlersOf(resource).filter((handler) => {
      if (handler.cause !== "event") return false;
      const obstacle = obstacleOf(handler, { body, old: undefined, new: body });
      if (obstacle?.threw) this.#loggerOf(handler, event).error(obstacle.reason);
      return !obstacle;
    });
    if (handlers.length === 0) return;

    const key = `${resource}/${body.id}`;
    const known = this.#lanes.get(key);
    const lane = known ?? { waiting: [], watch: new LoopWatch() };
    this.#lanes.set(key, lane);
    if (lane.waiting.push({ ...event, handlers, depth: lane.watch.noteChange() }) > maxQueued) {
      lane.waiting.shift();
      const message = `${maxQueued} events wait for its handlers, so the oldest are dropped`;
      if (!lane.hasOverflowed) this.#shift.logger.warn({ [resource]: body.id }, message);
      lane.hasOverflowed = true;
    }
    if (!known) this.#drive(key, lane).catch(this.#shift.fail);
  }

  async #drive(key: string, lane: EventLane): Promise<void> {
    for (let event = lane.waiting.shift(); event; event = lane.waiting.shift()) await this.#handle(event, lane.watch);
    this.#lanes.delete(key);
  }

  async #handle(event: Queued, watch: LoopWatch): Promise<void> {
    const { limit, signal } = this.#shift;
    const { kind, body, inheritedDepth } = event;
    const depth = Math.max(depthOf(body), await inheritedDepth, await watch.confirm(event.depth, signal));
    for (const handler of event.handlers) {
      const logger = this.#loggerOf(handler, event);
      await slowDown(depth, logger, signal);
      await limit(async () => {
        const endTurn = watch.beginTurn(event.depth);
        await call(this.#shift, { handler, logger, depth }, { kind, body: structuredClone(body) }).catch(
          (err: unknown) => signal.aborted || logger.error({ err }, "an event handler failed"),
        );
        endTurn();
      });
    }
  }

  #loggerOf({ id }: Handler, { resource, body }: LogEvent): Logger {
    return this.#shift.logger.child({ handler: id, [resource]: body.id });
  }
}
