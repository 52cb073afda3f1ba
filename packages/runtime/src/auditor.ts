import { Backoff, excerpt, messageOf, Notifier } from "@muster/base";
import { type ApiName, type AuditEntryInit, hasCode, MusterError } from "@muster/protocol";
import type { Logger } from "pino";
import { describeCall, isAuditedWhenAllowed } from "./audited.ts";
import { type Caller, describeCaller } from "./caller.ts";
import { hostOf, Throttle } from "./throttle.ts";

export interface EndedCall {
  readonly api: ApiName;
  readonly rpc: string;
  readonly caller: Caller;
  readonly address: string;
  readonly request: unknown;
  readonly response?: unknown;
  readonly error?: unknown;
}

/** A handler's failure that the log must show, with what the handler knows of the call. */
export class AuditedFailure extends MusterError {
  readonly entry: AuditEntryInit;

  constructor(cause: MusterError, entry: AuditEntryInit) {
    super(cause.code, cause.message, { cause });
    this.entry = entry;
  }
}

/** For one caller at one address. More would let anyone fill Redis. */
const refusalsPerMinute = 60;
const mostWaiting = 10_000;
const batchSize = 100;

/** Writes to the audit log what was asked of this service from outside the mesh. */
export class Auditor {
  readonly #record: (entries: AuditEntryInit[]) => Promise<unknown>;
  readonly #log: Logger;
  readonly #refusals = new Throttle(refusalsPerMinute);
  readonly #notices = new Throttle(1);
  readonly #waiting: { readonly entry: AuditEntryInit; readonly tried: () => void }[] = [];
  readonly #notifier = new Notifier();

  constructor(record: (entries: AuditEntryInit[]) => Promise<unknown>, log: Logger) {
    this.#record = record;
    this.#log = log;
  }

  /** Settles once the entry, if there is one, is stored or has been found not to be storable just now. */
  note(call: EndedCall): Promise<void> | undefined {
    const entry = call.error instanceof AuditedFailure ? call.error.entry : this.#entryOf(call);
    if (entry === undefined) return undefined;
    if (this.#waiting.length >= mostWaiting) return void this.#log.error({ entry }, "the audit log has lost an entry");
    this.#notifier.notify();
    return new Promise((tried) => this.#waiting.push({ entry, tried }));
  }

  #entryOf({ api, rpc, caller, address, request, response, error }: EndedCall): AuditEntryInit | undefined {
    const isThrottled = hasCode(error, "RESOURCE_EXHAUSTED") && caller.kind === "anonymous";
    const isRefused = isThrottled || hasCode(error, "UNAUTHENTICATED", "PERMISSION_DENIED");
    const mayHaveChanged = isAuditedWhenAllowed(api, rpc) && (!error || (caller.kind === "token" && isInDoubt(error)));
    if (!isRefused && !mayHaveChanged) return undefined;
    const who = describeCaller(caller);
    const entry = { ...describeCall(api, rpc, request, response), who, address };
    if (!error) return entry;
    const source = `${who} ${hostOf(address)}`;
    if (this.#refusals.take(source)) return withFailure(entry, error);
    const notice = ` (only ${refusalsPerMinute} refusals a minute are logged for one caller)`;
    return this.#notices.take(source) ? withFailure(entry, error, notice) : undefined;
  }

  async run(signal: AbortSignal): Promise<never> {
    const backoff = new Backoff(100, 2000);
    try {
      for (;;) {
        while (this.#waiting.length === 0) await this.#notifier.wait(signal);
        const batch = this.#waiting.slice(0, batchSize);
        const stored = await this.#record(batch.map(({ entry }) => entry)).then(
          () => true,
          () => false,
        );
        for (const { tried } of stored ? this.#waiting.splice(0, batch.length) : this.#waiting) tried();
        if (stored) backoff.reset();
        else await backoff.wait(signal);
      }
    } finally {
      for (const { entry } of this.#waiting) this.#log.error({ entry }, "the audit log has lost an entry");
    }
  }
}

/** Whether a call that failed so may have had its effect all the same. */
function isInDoubt(error: unknown): boolean {
  return !(error instanceof MusterError) || hasCode(error, "UNAVAILABLE", "CANCELLED", "DEADLINE_EXCEEDED", "INTERNAL");
}

/** The entry of a call that failed. Only one that certainly had no effect is a refusal. */
export function withFailure(entry: AuditEntryInit, error: unknown, notice = ""): AuditEntryInit {
  const reason = (error instanceof MusterError ? excerpt(messageOf(error), 500) : "the service failed") + notice;
  return isInDoubt(error)
    ? { ...entry, details: { ...entry.details, unconfirmed: reason } }
    : { ...entry, refusal: reason };
}
