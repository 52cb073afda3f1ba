import { randomUUID } from "node:crypto";
import { Backoff } from "@muster/base";
import { hasCode, hasReason, limits, MusterError, type RunPlayStepRequestInit } from "@muster/protocol";
import type { Connection } from "./connection.ts";
import { type Result, ResultAssembler } from "./job-events.ts";

/** An agent hears that a result has arrived with the next step, or else after this long. */
const finishAfterMs = 5000;
/** Longer than a mesh that is down takes to fail a call. */
const lastingMs = 30_000;

type Step = Pick<RunPlayStepRequestInit, "invocation" | "requestId" | "cancel">;

/** The caller's end of RunPlayStep, for one member of one play. */
export class MemberSteps {
  readonly #connection: Connection;
  readonly #names: { readonly play: string; readonly member: string };
  readonly #onIdle: () => void;
  readonly #finished: string[] = [];
  #journal = "";
  /** Once the mesh has said so, it is not asked again until this object has been dropped. */
  #needsJob = false;
  #timer: NodeJS.Timeout | undefined;

  /** `onIdle` is called when there is nothing left that is worth remembering. */
  constructor(connection: Connection, play: string, member: string, onIdle: () => void) {
    this.#connection = connection;
    this.#names = { play, member };
    this.#onIdle = onIdle;
  }

  /** Undefined if nothing was sent, and only a job can do the work. */
  async run({ requestId: given, ...step }: Step): Promise<Result | undefined> {
    if (this.#needsJob && !step.cancel) return undefined;
    const requestId = given || randomUUID();
    try {
      const result = await this.#repeat({ ...step, requestId });
      this.#finished.push(requestId);
      return result;
    } catch (error) {
      if (!hasReason(error, "needs_job")) throw error;
      this.#needsJob = true;
      return undefined;
    } finally {
      this.#timer ??= setTimeout(() => this.finish(), finishAfterMs).unref();
      this.#timer.refresh();
    }
  }

  /** Tells the agent which results have arrived. If it never hears, it deletes them later by itself. */
  finish(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#onIdle();
    if (this.#finished.length > 0) void this.#connection.finishBeforeClose(this.#call({}, 1000));
  }

  /** Once the step may have been sent, every call names the same journal. That is why it starts at most once. */
  async #repeat(step: Step): Promise<Result> {
    const { options, retryMs, resumeMs } = this.#connection;
    const backoff = new Backoff(100, 1000);
    let [journal, repeated] = [this.#journal, false];
    for (let failingSince: number | undefined; ; ) {
      const since = performance.now();
      try {
        const result = await this.#call({ ...step, journal, repeated });
        if (result) return result;
        if (repeated) throw new MusterError("INTERNAL", "the mesh answered without the step's result");
        journal = this.#journal;
      } catch (cause) {
        if (hasCode(cause, "UNIMPLEMENTED") && !repeated)
          throw new MusterError("FAILED_PRECONDITION", "the mesh is too old for steps", { cause, reason: "needs_job" });
        // A replica of the first release may have answered, and the next may know better.
        if (!hasCode(cause, "UNAVAILABLE", "UNIMPLEMENTED")) throw cause;
        repeated ||= journal !== "" && !hasReason(cause, "not_sent");
        // A call that lasted has reached the agent, so this outage is a new one.
        if (failingSince === undefined || performance.now() - since > lastingMs) failingSince = performance.now();
        if (performance.now() - failingSince >= (repeated ? resumeMs : retryMs)) throw cause;
        await backoff.wait(options.signal);
      }
    }
  }

  async #call(request: RunPlayStepRequestInit, timeoutMs?: number): Promise<Result | undefined> {
    const { publisher, options } = this.#connection;
    const finished = this.#finished.splice(0, limits.pageSize);
    const { play, member: agent } = this.#names;
    const assembler = new ResultAssembler();
    let result: Result | undefined;
    const responses = publisher.RunPlayStep({ ...this.#names, ...request, finished }, { ...options, timeoutMs });
    for await (const { journal, events } of responses) {
      this.#journal = journal || this.#journal;
      for (const message of events) {
        const event = assembler.take({ ...message, agent }, { id: play });
        if (event?.type === "result") result = event.result;
      }
    }
    return result;
  }
}
