import { Notifier, validTraceparent } from "@muster/base";
import { definitionOf, fullNameOf, MusterError, type ServiceName } from "@muster/protocol";
import type { CallSpan, Metrics, Tracer } from "@muster/telemetry";
import { kindOf } from "@muster/transport";
import type { Logger } from "pino";
import { authorize } from "./access.ts";
import { ActiveCall } from "./active-call.ts";
import { AuditedFailure, type Auditor } from "./auditor.ts";
import type { Authenticator } from "./authenticator.ts";
import type { Caller, Identified } from "./caller.ts";
import type { IncomingCall } from "./incoming-call.ts";
import type { RpcRule } from "./rpc-rule.ts";
import { ruleOf } from "./rpc-table.ts";

export interface PipelineOptions {
  readonly name: ServiceName;
  readonly authenticator: Authenticator;
  readonly auditor?: Auditor | undefined;
  readonly tracer?: Tracer | undefined;
  readonly metrics?: Metrics | undefined;
  readonly log: Logger;
}

type Ending = { readonly response: unknown } | { readonly error: unknown };

const latencyBuckets = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10];
const anonymous: Caller = { kind: "anonymous" };

/**
 * Does what every call needs around its handler: authentication, access, rate limits, the audit log, a span and
 * metrics. It knows no transport, and all that it knows of an RPC is that RPC's row in rpc-table.ts.
 */
export class CallPipeline {
  readonly #options: PipelineOptions;
  readonly #latency;
  readonly #active = new Set<ActiveCall>();
  readonly #callEnded = new Notifier();

  constructor(options: PipelineOptions) {
    this.#options = options;
    this.#latency = options.metrics?.histogram(
      "muster_rpc_duration_seconds",
      "How long calls with one request and one answer took.",
      ["service", "rpc", "code"],
      latencyBuckets,
    );
  }

  /** Settles once the call has ended, and never rejects. Without a handler, the call is refused. */
  async serve(incoming: IncomingCall, handler: unknown): Promise<void> {
    const { api, rpc } = incoming;
    const [rule, definition] = [ruleOf(api, rpc), definitionOf(api)[rpc]];
    if (rule === undefined || definition === undefined) {
      return incoming.end({ error: new MusterError("UNIMPLEMENTED", `this service has no ${api}/${rpc}`) });
    }
    const call = new ActiveCall(kindOf(definition), incoming, this.#options.log);
    this.#active.add(call);
    await this.#run(call, incoming, rule, handler);
    this.#active.delete(call);
    this.#callEnded.notify();
  }

  /** Gives the calls in flight `drainMs` to finish, and ends the rest with UNAVAILABLE. */
  async drain(drainMs: number): Promise<void> {
    // Bidirectional streams never finish by themselves. They stay open meanwhile, as results come through them.
    const deadline = performance.now() + drainMs;
    while ([...this.#active].some(({ kind }) => kind !== "stream-stream") && performance.now() < deadline) {
      await this.#callEnded.wait(undefined, deadline - performance.now());
    }
    const stopping = new MusterError("UNAVAILABLE", `the ${this.#options.name} service is stopping`);
    for (const call of this.#active) call.fail(stopping);
  }

  async #run(call: ActiveCall, incoming: IncomingCall, rule: RpcRule, handler: unknown): Promise<void> {
    const { name, authenticator, auditor, tracer } = this.#options;
    const { api, rpc, request } = incoming;
    const since = performance.now();
    let who: Identified = { caller: anonymous, peer: anonymous, address: incoming.address };
    let span: CallSpan | undefined;
    let ending: Ending;
    try {
      who = incoming.identified ?? (await authenticator.identify(incoming));
      const parent = validTraceparent(incoming.header("traceparent"));
      // Spans for the services' own upkeep, and for streams that last for days, would only be noise.
      if (call.kind !== "stream-stream" && (parent || who.peer.kind === "token")) {
        span = tracer?.beginCall(`${fullNameOf(api)}/${rpc}`, parent);
      }
      authorize(rpc, rule.access, who.caller, who.peer);
      if (!handler) throw new MusterError("PERMISSION_DENIED", `${rpc} is not served at this address`);
      incoming.admit?.(who.caller);
      const origin = { caller: who.caller, address: who.address, traceparent: span?.traceparent ?? parent };
      ending = { response: await this.#guard(call, rule, who, () => call.invoke(handler, origin)) };
    } catch (error) {
      ending = { error };
    }
    // The publisher logs the calls that it forwards, so the service behind it does not.
    const isLogged = who.peer.kind !== "service" || ("error" in ending && ending.error instanceof AuditedFailure);
    if (isLogged) await auditor?.record({ rpc, audit: rule.audit, ...who, request, ...ending });
    if ("error" in ending) call.fail(ending.error);
    else call.succeed(ending.response);

    const code = "error" in ending ? (ending.error instanceof MusterError ? ending.error.code : "INTERNAL") : "OK";
    span?.end(code);
    if (call.kind === "one-one")
      this.#latency?.observe({ service: name, rpc, code }, (performance.now() - since) / 1000);
  }

  /** Runs an authorized call under its rate limit, and ends a stream whose credential stops working. */
  async #guard(call: ActiveCall, rule: RpcRule, who: Identified, invoke: () => Promise<unknown>): Promise<unknown> {
    const { authenticator } = this.#options;
    const { peer, address, credential } = who;
    const isThrottled = rule.throttle !== "none" && peer.kind !== "service";
    if (isThrottled) authenticator.admit(address, rule.throttle);
    const isWatched = credential && call.kind !== "one-one" && !rule.handlesRevocation;
    const unwatch = isWatched ? authenticator.watch(credential, (error) => call.fail(error)) : undefined;
    try {
      const response = await invoke();
      if (rule.revokesTokens) authenticator.expireCache();
      return response;
    } catch (error) {
      if (isThrottled) authenticator.countFailure(address, error);
      throw error;
    } finally {
      unwatch?.();
    }
  }
}
