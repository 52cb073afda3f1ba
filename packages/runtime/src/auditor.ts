import { type ApiName, type AuditEntryInit, Backoff, Bell, excerpt, hasCode, messageOf } from "@muster/protocol";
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
  readonly #bell = new Bell();

  constructor(record: (entries: AuditEntryInit[]) => Promise<unknown>, log: Logger) {
    this.#record = record;
    this.#log = log;
  }

  /** Settles once the entry, if there is one, is stored or has been found not to be storable just now. */
  note({ api, rpc, caller, address, request, response, error }: EndedCall): Promise<void> | undefined {
    const isThrottled = hasCode(error, "RESOURCE_EXHAUSTED") && caller.kind === "anonymous";
    const isRefused = isThrottled || hasCode(error, "UNAUTHENTICATED", "PERMISSION_DENIED");
    if (error ? !isRefused : !isAuditedWhenAllowed(api, rpc)) return undefined;
    const who = describeCaller(caller);
    const source = `${who} ${hostOf(address)}`;
    let refusal = error ? excerpt(messageOf(error), 500) : "";
    if (error && !this.#refusals.take(source)) {
      if (!this.#notices.take(source)) return undefined;
      refusal += ` (only ${refusalsPerMinute} refusals a minute are logged for one caller)`;
    }
    const entry = { ...describeCall(api, rpc, request, response), who, address, refusal };
    if (this.#waiting.length >= mostWaiting) return void this.#log.error({ entry }, "the audit log has lost an entry");
    this.#bell.ring();
    return new Promise((tried) => this.#waiting.push({ entry, tried }));
  }

  async run(signal: AbortSignal): Promise<never> {
    const backoff = new Backoff(100, 2000);
    try {
      for (;;) {
        while (this.#waiting.length === 0) await this.#bell.wait(signal);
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
