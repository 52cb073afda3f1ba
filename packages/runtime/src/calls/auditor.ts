import { Backoff, excerpt, messageOf, Notifier } from "@muster/base";
import { type AuditEntryInit, hasCode, MusterError } from "@muster/protocol";
import type { Logger } from "pino";
import { toAuditEntry } from "./audit-entry.ts";
import { type Caller, describeCaller } from "./caller.ts";
import type { RpcRule } from "./rpc-rule.ts";
import { hostOf, Throttle } from "./throttle.ts";

export interface EndedCall {
  readonly rpc: string;
  readonly audit: RpcRule["audit"];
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
    super(cause.code, cause.message, { cause, reason: cause.reason, details: cause.details });
    this.entry = entry;
  }
}

/** For one caller at one address. More would let anyone fill Redis. */
const refusalsPerMinute = 60;
const maxWaiting = 10_000;
const batchSize = 100;

/** Writes the calls that came from outside the mesh to the audit log. */
export class Auditor {
  readonly #store: (entries: AuditEntryInit[]) => Promise<unknown>;
  readonly #log: Logger;
  readonly #refusals = new Throttle(refusalsPerMinute);
  readonly #notices = new Throttle(1);
  readonly #waiting: { readonly entry: AuditEntryInit; readonly tried: () => void }[] = [];
  readonly #notifier = new Notifier();

  constructor(store: (entries: AuditEntryInit[]) => Promise<unknown>, log: Logger) {
    this.#store = store;
    this.#log = log;
  }

  /**
   * Logs the call if its rule asks for that. Settles after the first attempt to store the entry, even if that failed.
   */
  record(call: EndedCall): Promise<void> | undefined {
    const entry = call.error instanceof AuditedFailure ? call.error.entry : this.#entryOf(call);
    if (entry === undefined) return undefined;
    if (this.#waiting.length >= maxWaiting) return void this.#log.error({ entry }, "the audit log has lost an entry");
    this.#notifier.notify();
    return new Promise((tried) => this.#waiting.push({ entry, tried }));
  }

  #entryOf({ rpc, audit, caller, address, request, response = {}, error }: EndedCall): AuditEntryInit | undefined {
    const isThrottled = hasCode(error, "RESOURCE_EXHAUSTED") && caller.kind === "anonymous";
    const isRefused = isThrottled || hasCode(error, "UNAUTHENTICATED", "PERMISSION_DENIED");
    const logsChanges = audit !== "refusals" && !audit.byHandler;
    const mayHaveChanged = logsChanges && (!error || (caller.kind === "token" && isInDoubt(error)));
    if (!isRefused && !mayHaveChanged) return undefined;
    const who = describeCaller(caller);
    const description = audit === "refusals" ? {} : audit.describe(request, response as object);
    const entry = { ...toAuditEntry(rpc, description), who, address };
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
        const stored = await this.#store(batch.map(({ entry }) => entry)).then(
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

/** Whether a call may have had its effect although it failed with this error. */
function isInDoubt(error: unknown): boolean {
  return !(error instanceof MusterError) || hasCode(error, "UNAVAILABLE", "CANCELLED", "DEADLINE_EXCEEDED", "INTERNAL");
}

/** Adds a failure to an entry: as a refusal if the call certainly had no effect, and else as unconfirmed. */
export function withFailure(entry: AuditEntryInit, error: unknown, notice = ""): AuditEntryInit {
  const reason = (error instanceof MusterError ? excerpt(messageOf(error), 500) : "the service failed") + notice;
  return isInDoubt(error)
    ? { ...entry, details: { ...entry.details, unconfirmed: reason } }
    : { ...entry, refusal: reason };
}
