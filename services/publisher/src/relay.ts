import { Backoff, messageOf } from "@muster/base";
import type { ConnectResponseInit, Dispatch, RelayRequestInit, RelayResponse, Report } from "@muster/protocol";
import type { Logger } from "@muster/runtime";
import type { BidiStream, Stub } from "@muster/transport";
import { RelayStream } from "./relay-stream.ts";
import type { Session } from "./session.ts";

const heartbeatMs = 1000;

/**
 * Connects this publisher's agents to job-result. Nothing here needs to be reliable: whenever the
 * stream breaks, every agent is attached again on the next stream, and both sides repeat what was not acknowledged.
 */
export class Relay {
  healthy = false;
  readonly #jobs: Stub<"JobResultService">;
  readonly #isAdmitting: () => boolean;
  readonly #log: Logger;
  readonly #sessions = new Map<string, Session>();
  /** Absent until job-result has answered on the current stream. */
  #stream: RelayStream | undefined;

  constructor(jobs: Stub<"JobResultService">, isAdmitting: () => boolean, log: Logger) {
    this.#jobs = jobs;
    this.#isAdmitting = isAdmitting;
    this.#log = log;
  }

  get size(): number {
    return this.#sessions.size;
  }

  attach(session: Session): void {
    this.#sessions.set(session.uid, session);
    this.#stream?.attach(session);
    session.onEnd(() => {
      if (this.#sessions.get(session.uid) === session) this.#sessions.delete(session.uid);
      this.#stream?.detach(session);
    });
  }

  sessionOf(uid: string): Session | undefined {
    return this.#sessions.get(uid);
  }

  /** Returns false if this publisher does not hold that agent's stream. */
  send(uid: string, response: ConnectResponseInit): boolean {
    this.#sessions.get(uid)?.send(response);
    return this.#sessions.has(uid);
  }

  /** Returns false if the report was dropped. The agent repeats it after the next welcome. */
  report(session: Session, report: Report): boolean {
    this.#stream?.report(session, report);
    return this.#stream !== undefined;
  }

  /**
   * Has job-result stop waiting for members that were removed. If job-result is down now, their runs end at their
   * deadlines.
   */
  forget(uids: readonly string[]): void {
    for (const uid of uids) this.#stream?.detach({ uid, connection: 0, removed: true });
  }

  async run(signal: AbortSignal): Promise<never> {
    for (const backoff = new Backoff(50, 500); ; await backoff.wait(signal)) {
      try {
        await this.#serve(this.#jobs.Relay({ signal }));
      } catch (error) {
        signal.throwIfAborted();
        if (this.healthy) this.#log.warn(`the stream to job-result broke: ${messageOf(error)}`);
      }
      this.healthy = false;
    }
  }

  async #serve({ send, responses }: BidiStream<RelayRequestInit, RelayResponse>): Promise<void> {
    const stream = new RelayStream(send);
    const beat = (): void => stream.heartbeat(this.#isAdmitting());
    const timer = setInterval(beat, heartbeatMs);
    beat();
    try {
      for await (const { dispatches, stored } of responses) {
        if (this.#stream === undefined) {
          this.#stream = stream;
          this.healthy = true;
          for (const session of this.#sessions.values()) stream.attach(session);
        }
        for (const dispatch of dispatches) this.#deliver(dispatch);
        if (stored) stream.settle(stored.acks);
      }
    } finally {
      clearInterval(timer);
      this.#stream = undefined;
    }
  }

  #deliver({ order, connections }: Dispatch): void {
    for (const [uid, connection] of Object.entries(connections)) {
      const session = this.#sessions.get(uid);
      // A later connection may have another journal, and must not get an order that was recorded as sent to this
      // journal.
      if (session?.connection === connection) session.send({ order });
    }
  }
}
