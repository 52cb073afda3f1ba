import type { Ack, Detachment, HeartbeatInit, RelayRequestInit, Report } from "@muster/protocol";
import type { Session } from "./session.ts";

// One message is one Lua script, during which Redis does nothing else.
const maxItems = 1000;
const maxBytes = 2 * 1024 * 1024;

interface QueuedReport {
  readonly session: Session;
  readonly report: Report;
}

/**
 * The sending half of one stream to job-result. What arrives while one message is being stored goes in the next
 * message.
 */
export class RelayStream {
  readonly #send: (request: RelayRequestInit) => void;
  readonly #attachments: Session[] = [];
  readonly #reports: QueuedReport[] = [];
  readonly #detachments: Detachment[] = [];
  #heartbeat: HeartbeatInit | undefined;
  /** The reports in the message that has not been answered yet, if there is one. */
  #inFlight: QueuedReport[] | undefined;

  constructor(send: (request: RelayRequestInit) => void) {
    this.#send = send;
  }

  attach(session: Session): void {
    session.welcome();
    this.#attachments.push(session);
    this.#flush();
  }

  report(session: Session, report: Report): void {
    this.#reports.push({ session, report });
    this.#flush();
  }

  detach({ uid, connection, removed }: Detachment): void {
    this.#detachments.push({ uid, connection, removed });
    this.#flush();
  }

  heartbeat(admitting: boolean): void {
    this.#heartbeat = { admitting };
    this.#flush();
  }

  settle(acks: readonly Ack[]): void {
    acks.forEach((ack, i) => void this.#inFlight?.[i]?.session.ack(ack));
    this.#inFlight = undefined;
    this.#flush();
  }

  #flush(): void {
    const queued = this.#attachments.length + this.#reports.length + this.#detachments.length;
    if (this.#inFlight || (queued === 0 && !this.#heartbeat)) return;

    // Attachments go first: nothing is heard from an agent without one, and a heartbeat would take it
    // for away. A report that its detachment overtakes is not acknowledged, and so comes again.
    const attachments = this.#attachments.splice(0, maxItems);
    const attached = this.#attachments.length === 0;
    this.#inFlight = attached ? this.#takeReports() : [];
    this.#send({
      attachments: attachments.map(({ uid, connection, hello }) => ({ uid, connection, ...hello })),
      reports: this.#inFlight.map(({ session: { uid, connection }, report }) => ({ uid, connection, report })),
      detachments: attached ? this.#detachments.splice(0, maxItems) : [],
      heartbeat: attached ? this.#heartbeat : undefined,
    });
    if (attached) this.#heartbeat = undefined;
  }

  #takeReports(): QueuedReport[] {
    let bytes = 0;
    const count = this.#reports.findIndex(({ report: { stdout, stderr, outcome } }, i) => {
      const full = i === maxItems || bytes > maxBytes;
      bytes += stdout.length + stderr.length + (outcome ? outcome.valueJson.length + outcome.error.length : 0);
      return full;
    });
    return this.#reports.splice(0, count === -1 ? this.#reports.length : count);
  }
}
