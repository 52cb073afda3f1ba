import type { ActiveReactor } from "./active-reactor.ts";
import { callHandler } from "./call-handler.ts";
import { maxQueued } from "./cycle-queues.ts";
import type { Body, Handler, Logger, Resource } from "./handler.ts";
import { depthOf, LoopDetector, slowDown } from "./loops.ts";
import { rejectionOf } from "./registry.ts";

export interface LogEvent {
  readonly resource: Resource;
  readonly kind: string;
  readonly body: Body;
  /** The change's depth according to the EffectTracker. */
  readonly inheritedDepth: Promise<number>;
}

interface QueuedEvent extends LogEvent {
  readonly handlers: readonly Handler[];
  /** The change's depth according to its queue's LoopDetector. */
  readonly depth: number;
}

interface EventQueue {
  readonly waiting: QueuedEvent[];
  readonly loopDetector: LoopDetector;
  hasOverflowed?: true;
}

/**
 * Calls the `event` handlers: in order for each object, and independently of the object's cycles. Nothing here is
 * stored.
 */
export class EventQueues {
  readonly #reactor: ActiveReactor;
  readonly #queues = new Map<string, EventQueue>();

  constructor(reactor: ActiveReactor) {
    this.#reactor = reactor;
  }

  add(event: LogEvent): void {
    const { resource, body } = event;
    const handlers = this.#reactor.registry.handlersOf(resource).filter((handler) => {
      if (handler.cause !== "event") return false;
      const rejection = rejectionOf(handler, { body, old: undefined, new: body });
      if (rejection?.threw) this.#loggerOf(handler, event).error(rejection.reason);
      return !rejection;
    });
    if (handlers.length === 0) return;

    const key = `${resource}/${body.id}`;
    const existing = this.#queues.get(key);
    const queue = existing ?? { waiting: [], loopDetector: new LoopDetector() };
    this.#queues.set(key, queue);
    if (queue.waiting.push({ ...event, handlers, depth: queue.loopDetector.recordChange() }) > maxQueued) {
      queue.waiting.shift();
      const message = `${maxQueued} events wait for its handlers, so the oldest are dropped`;
      if (!queue.hasOverflowed) this.#reactor.logger.warn({ [resource]: body.id }, message);
      queue.hasOverflowed = true;
    }
    if (!existing) this.#drain(key, queue).catch(this.#reactor.fail);
  }

  async #drain(key: string, queue: EventQueue): Promise<void> {
    for (let event = queue.waiting.shift(); event; event = queue.waiting.shift())
      await this.#handle(event, queue.loopDetector);
    this.#queues.delete(key);
  }

  async #handle(event: QueuedEvent, loopDetector: LoopDetector): Promise<void> {
    const { limit, signal } = this.#reactor;
    const { kind, body, inheritedDepth } = event;
    const depth = Math.max(depthOf(body), await inheritedDepth, await loopDetector.confirm(event.depth, signal));
    for (const handler of event.handlers) {
      const logger = this.#loggerOf(handler, event);
      await slowDown(depth, logger, signal);
      await limit(async () => {
        const endCall = loopDetector.beginCall(event.depth);
        await callHandler(this.#reactor, { handler, logger, depth }, { kind, body: structuredClone(body) }).catch(
          (err: unknown) => signal.aborted || logger.error({ err }, "an event handler failed"),
        );
        endCall();
      });
    }
  }

  #loggerOf({ id }: Handler, { resource, body }: LogEvent): Logger {
    return this.#reactor.logger.child({ handler: id, [resource]: body.id });
  }
}
