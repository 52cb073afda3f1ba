import { sleep } from "@muster/base";
import {
  type Ack,
  type DispatchInit,
  type Invocation,
  limits,
  type OrderKind,
  type RelayRequest,
  requirementsOf,
} from "@muster/protocol";
import { Blobs, type RedisConnection, Script } from "@muster/runtime";
import type { RunObserver } from "@muster/telemetry";
import { type EndedRuns, observeAll } from "./ended-runs.ts";
import exchangeLua from "./lua/exchange.lua";
import giveUpLua from "./lua/give-up-lease.lua";
import readOrdersLua from "./lua/read-orders.lua";
import type { PayloadCipher } from "./payload-cipher.ts";
import { type ReportInput, toReportInput } from "./reports.ts";
import { type StoredJob, secrecyOfArguments } from "./stored.ts";
import { decodeInvocation } from "./stored-call.ts";

/** Where one publisher's stream stands. */
export interface RelayState {
  readonly lease: string;
  /** True for its first message, which takes out the lease. */
  readonly opening: boolean;
  /** The ids of the orders that it has been given since its last message. */
  readonly delivered: string[];
}

export interface OrderPage {
  readonly ids: string[];
  readonly dispatches: DispatchInit[];
  readonly cursor: string;
  readonly more: boolean;
}

export interface RelaySettings {
  readonly graceMs: number;
  /** How long output may wait on its agent while Redis is full. Default: `minFullWaitMs`. */
  readonly fullWaitMs?: number;
  /** In bytes: for one stream of a run, for a job, and for a run once its job is full. */
  readonly limits: { readonly stream: number; readonly job: number; readonly reserved: number };
}

export const minFullWaitMs = 15_000;
/** An agent repeats at once what was not taken, so the answer is held back this long. */
const fullPauseMs = 200;

export const outputLimits: RelaySettings["limits"] = {
  stream: limits.runOutputBytes,
  job: limits.jobOutputBytes,
  reserved: limits.reservedOutputBytes,
};

type ExchangeInput = RelayState &
  RelaySettings &
  Pick<RelayRequest, "attachments" | "detachments"> & { reports: ReportInput[]; heartbeat: object | undefined };
type OrderRow = [
  id: Buffer,
  kind: Buffer,
  connections: Buffer,
  job: Buffer | null,
  invocation: Buffer | null,
  route: Buffer,
];

const exchange = new Script<
  ExchangeInput & { observe: boolean },
  [[stdout: number, stderr: number, done: number][], EndedRuns, outputWaits: number]
>(exchangeLua);
const giveUp = new Script<{ lease: string }, null>(giveUpLua);
const readOrders = new Script<{ lease: string; cursor: string }, [OrderRow[], Buffer, number]>(readOrdersLua);

/** Jobs in Redis, as publishers see them. */
export class RelayStore {
  readonly #redis: RedisConnection;
  readonly #cipher: PayloadCipher;
  readonly #settings: RelaySettings;
  readonly #observe: RunObserver | undefined;

  constructor(redis: RedisConnection, cipher: PayloadCipher, settings: RelaySettings, observe?: RunObserver) {
    this.#observe = observe;
    this.#redis = redis;
    this.#cipher = cipher;
    this.#settings = settings;
  }

  /** Stores all of a publisher's message in one script, and returns an ack for each of its reports. */
  async exchange(state: RelayState, { attachments, reports, detachments, heartbeat }: RelayRequest): Promise<Ack[]> {
    const blobs = new Blobs();
    const input = {
      ...state,
      fullWaitMs: minFullWaitMs,
      ...this.#settings,
      attachments,
      detachments,
      reports: reports.map((report) => toReportInput(report, this.#cipher, blobs)),
      heartbeat: heartbeat ?? undefined,
      observe: Boolean(this.#observe),
    };
    const [acks, ended, outputWaits] = await this.#redis.run(exchange, input, blobs);
    observeAll(ended, this.#observe);
    if (outputWaits) await sleep(fullPauseMs);
    return acks.map(([stdoutOffset, stderrOffset, done], i) => ({
      jobId: input.reports[i]?.job ?? "",
      contextUid: input.reports[i]?.context ?? "",
      stdoutOffset,
      stderrOffset,
      done: done === 1,
    }));
  }

  async readOrders(lease: string, after: string): Promise<OrderPage> {
    const [rows, cursor, more] = await this.#redis.runBinary(readOrders, { lease, cursor: after });
    const dispatches = rows.flatMap((row) => this.#toDispatch(row) ?? []);
    return { ids: rows.map(([id]) => String(id)), dispatches, cursor: String(cursor), more: more === 1 };
  }

  async giveUp(lease: string): Promise<void> {
    await this.#redis.run(giveUp, { lease });
  }

  #toDispatch([, word, connections, text, encrypted, route]: OrderRow): DispatchInit | undefined {
    if (text === null) return undefined;
    const job: StoredJob = JSON.parse(String(text));
    const entry = { job, connections: String(connections), route: String(route) };
    if (String(word) !== "start") return dispatchOf(entry, `ORDER_KIND_${String(word).toUpperCase()}` as OrderKind);
    try {
      const decrypted = this.#cipher.decrypt(secrecyOfArguments(job), encrypted ?? Buffer.alloc(0));
      return dispatchOf(entry, "ORDER_KIND_START", decodeInvocation(decrypted));
    } catch {
      // The arguments are erased, or encrypted with another key. That must end this run, not block all orders behind
      // it.
      return dispatchOf(entry, "ORDER_KIND_INQUIRE");
    }
  }
}

/** `connections` and `route` are as in the stream of orders. Only an order to start has an invocation. */
export function dispatchOf(
  { job, connections, route }: { readonly job: StoredJob; readonly connections: string; readonly route: string },
  kind: OrderKind,
  invocation?: Invocation,
): DispatchInit {
  const { id: jobId, sensitive, digest, grantId, traceparent } = job;
  const start = invocation && { invocation, grantId, traceparent, requires: requirementsOf(invocation) };
  return {
    connections: JSON.parse(connections),
    order: { jobId, sensitive, digest, route: route ? JSON.parse(route) : null, kind, ...start },
  };
}
