import { Notifier } from "@muster/base";
import { type Ack, type ConnectResponseInit, type Hello, MusterError, type Report } from "@muster/protocol";
import type { BidiCall } from "@muster/runtime";
import type { StepReports } from "./play-steps/step-reports.ts";

/** Reports that one agent may have on their way to Redis. Past this, its stream is not read. */
const maxUnanswered = 16;
/** Room for a job on every context of a busy gateway. Past this, the agent is not reading. */
const maxBacklog = 20_000;

/** A hello without its facts, which are large and soon out of date. */
type Introduction = Omit<Hello, "factsJson" | "driftingFactsJson">;

/** One agent's stream, from its hello to its end. */
export class Session {
  readonly uid: string;
  readonly hello: Introduction;
  /** Given by the context service on admission. */
  connection = 0;
  /** Whether the stream ended because the member was removed. */
  removed = false;
  readonly #call: BidiCall<ConnectResponseInit>;
  readonly #answered = new Notifier();
  #unanswered = 0;
  /** By the id of a play's step. */
  #steps: Map<string, StepReports> | undefined;

  constructor(uid: string, hello: Introduction, call: BidiCall<ConnectResponseInit>) {
    this.uid = uid;
    this.hello = hello;
    this.#call = call;
  }

  get address(): string {
    return this.#call.address;
  }

  get ended(): boolean {
    return this.#call.signal.aborted;
  }

  /** Runs `cleanUp` as soon as the stream ends, or now if it has. */
  onEnd(cleanUp: () => void): void {
    if (this.ended) cleanUp();
    else this.#call.signal.addEventListener("abort", cleanUp);
  }

  send(response: ConnectResponseInit): void {
    if (this.#call.backlog() < maxBacklog) this.#call.send(response);
    else this.end(new MusterError("RESOURCE_EXHAUSTED", "the agent is not reading its stream"));
  }

  /** Forgets the unanswered reports, since they will never be answered. */
  welcome(): void {
    this.#unanswered = 0;
    this.#answered.notify();
    this.send({ welcome: {} });
    // The agent now drops the steps that it has not started.
    this.#interruptSteps();
  }

  /** Has a step's reports go to `reports` and not to job-result, until the returned function is called. */
  followStep(id: string, reports: StepReports): () => void {
    if (this.#steps === undefined) this.onEnd(() => this.#interruptSteps());
    this.#steps ??= new Map();
    const steps = this.#steps;
    steps.get(id)?.fail(new MusterError("ABORTED", "a later call has taken over this step"));
    steps.set(id, reports);
    if (this.ended) this.#interruptSteps();
    return () => void (steps.get(id) === reports && steps.delete(id));
  }

  /** Returns false unless the report is about a step that somebody follows. */
  takeStepReport(report: Report): boolean {
    const ack = report.contextUid ? undefined : this.#steps?.get(report.jobId)?.take(report);
    if (ack) this.send({ ack });
    return ack !== undefined;
  }

  #interruptSteps(): void {
    for (const reports of this.#steps?.values() ?? [])
      reports.fail(new MusterError("UNAVAILABLE", "the agent's stream was interrupted"));
  }

  /** Counts a report, and waits until the agent may send another. */
  async expectAck(): Promise<void> {
    this.#unanswered++;
    while (this.#unanswered >= maxUnanswered) await this.#answered.wait(this.#call.signal);
  }

  ack(ack: Ack): void {
    this.#unanswered--;
    this.#answered.notify();
    this.send({ ack });
    // job-result knows no step, so it has told the agent to stop reporting one that somebody has since begun to follow.
    this.#steps?.get(ack.jobId)?.inquire();
  }

  end(error: MusterError): void {
    this.#call.fail(error);
  }

  endAsRemoved(): void {
    this.removed = true;
    this.end(new MusterError("UNAUTHENTICATED", "this machine has been removed from the mesh"));
  }
}
