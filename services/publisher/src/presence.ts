import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { Backoff, messageOf, Notifier } from "@muster/base";
import {
  type Admission,
  type Connection,
  type Eviction,
  type FactsUpdateInit,
  MusterError,
  type ReportPresenceRequestInit,
  type ReportPresenceResponse,
  unknownMachine,
} from "@muster/protocol";
import type { Logger } from "@muster/runtime";
import type { Stub } from "@muster/transport";
import type { Session } from "./session.ts";

const heartbeatMs = 1000;
/** Keeps a report within the largest message, even if every member's facts are at their limit. */
const maxBatch = 100;
/** If this many agents arrive in a second, a fleet is reconnecting, and more agents are probably waiting. */
const crowdedArrivalsPerSecond = 25;

/** What an agent says about itself, or about a context. */
export type News = Omit<FactsUpdateInit, "uid">;

/** A session whose news waits to be stored. */
interface Waiting {
  readonly session: Session;
  readonly news: News;
  readonly done: () => void;
}

/** Tells the context service which agents are here, and ends the streams that the service evicts. */
export class Presence {
  healthy = false;
  readonly #context: Stub<"ContextService">;
  readonly #log: Logger;
  readonly #peerAddress: () => string;
  readonly #notifier = new Notifier();
  readonly #admitted = new Map<string, Session>();
  readonly #arrivals: Waiting[] = [];
  readonly #facts: Waiting[] = [];
  readonly #departures: Connection[] = [];
  #recent = { since: 0, uids: new Set<string>() };
  #crowdedUntil = 0;

  constructor(context: Stub<"ContextService">, log: Logger, peerAddress: () => string) {
    this.#context = context;
    this.#peerAddress = peerAddress;
    this.#log = log;
  }

  /** Whether an agent that came now would get in promptly. */
  get admitting(): boolean {
    return this.healthy && performance.now() > this.#crowdedUntil;
  }

  /** Returns once the session has its connection number. Throws if it was refused, or has ended. */
  async admit(session: Session, facts: Pick<News, "factsJson" | "driftingFactsJson">): Promise<void> {
    await this.#enqueue(this.#arrivals, session, facts);
    if (session.ended) throw new MusterError("CANCELLED", "the stream has ended");
  }

  /**
   * Returns once the news is stored, and the agent's stream is not read meanwhile. Drifting facts come all the time and
   * will come again, so they must not hold up the agent's results while the context service is down.
   */
  async update(session: Session, news: News): Promise<void> {
    if (news.factsJson || news.failure) return this.#enqueue(this.#facts, session, news);
    if (!this.healthy) return;
    await Promise.race([this.#enqueue(this.#facts, session, news), setTimeout(heartbeatMs, undefined, { ref: false })]);
  }

  async run(signal: AbortSignal): Promise<never> {
    for (;;) {
      await this.#holdLease(randomUUID(), signal);
      this.#log.warn("this publisher's lease ran out, so its agents must connect again");
      const error = new MusterError("UNAVAILABLE", "the publisher lost touch with the mesh");
      for (const session of this.#admitted.values()) session.end(error);
    }
  }

  #enqueue(queue: Waiting[], session: Session, news: News): Promise<void> {
    this.#notifier.notify();
    return new Promise((done) => queue.push({ session, news, done }));
  }

  /** Returns when the lease has expired. What was being reported then stays queued for the next lease. */
  async #holdLease(leaseId: string, signal: AbortSignal): Promise<void> {
    for (let sequence = 0; ; sequence++) {
      const [arrivals, facts] = [this.#arrivals.slice(0, maxBatch), this.#facts.slice(0, maxBatch)];
      const departures = [...this.#departures];
      const response = await this.#report(signal, {
        leaseId,
        sequence,
        departures,
        peerAddress: this.#peerAddress(),
        crowded: performance.now() <= this.#crowdedUntil,
        arrivals: arrivals.map(({ session: { uid, address, hello }, news }) => ({
          ...hello,
          uid,
          address,
          ...news,
          origin: `${hello.journalId}/${hello.bootId}`,
        })),
        facts: facts.map(({ session: { uid }, news }) => ({ ...news, uid })),
      });
      if (response.expired) return;

      this.#departures.splice(0, departures.length);
      response.admissions.forEach((admission, i) => void this.#settle((arrivals[i] as Waiting).session, admission));
      for (const { done } of [...this.#arrivals.splice(0, arrivals.length), ...this.#facts.splice(0, facts.length)])
        done();
      for (const eviction of response.evictions) this.#evict(eviction);
      if (this.#arrivals.length + this.#facts.length === 0) await this.#notifier.wait(signal, heartbeatMs);
    }
  }

  /** Repeats the same report until it is answered, for it may have been applied already. */
  async #report(signal: AbortSignal, request: ReportPresenceRequestInit): Promise<ReportPresenceResponse> {
    for (const backoff = new Backoff(50, 500); ; await backoff.wait(signal)) {
      try {
        const response = await this.#context.ReportPresence(request, { signal, timeoutMs: 10_000 });
        this.healthy = true;
        return response;
      } catch (error) {
        signal.throwIfAborted();
        if (this.healthy) this.#log.warn(`cannot report presence: ${messageOf(error)}`);
        this.healthy = false;
      }
    }
  }

  #settle(session: Session, { number, heldFrom, removed }: Admission): void {
    const { uid } = session;
    if (heldFrom !== undefined) {
      const message = `the mesh has a stream with this certificate from ${heldFrom}; if that lasts, is this machine a clone?`;
      session.end(new MusterError("ALREADY_EXISTS", message));
    } else if (number === undefined) {
      if (removed) session.endAsRemoved();
      else session.end(unknownMachine());
    } else {
      this.#admitted.get(uid)?.end(replaced);
      this.#admitted.set(uid, session);
      this.#noteArrival(uid);
      session.connection = number;
      session.onEnd(() => {
        this.#admitted.delete(uid);
        this.#depart({ uid, number });
      });
    }
  }

  #evict({ connection, removed }: Eviction): void {
    if (connection === null) return;
    const session = this.#admitted.get(connection.uid);
    if (session?.connection !== connection.number) this.#depart(connection);
    else if (removed) session.endAsRemoved();
    else session.end(replaced);
  }

  #depart(connection: Connection): void {
    this.#departures.push(connection);
    this.#notifier.notify();
  }

  #noteArrival(uid: string): void {
    const now = performance.now();
    if (now - this.#recent.since > 1000) this.#recent = { since: now, uids: new Set() };
    if (this.#recent.uids.add(uid).size >= crowdedArrivalsPerSecond) this.#crowdedUntil = now + 2 * heartbeatMs;
  }
}

const replaced = new MusterError("ABORTED", "a newer stream of this member has replaced this one");
