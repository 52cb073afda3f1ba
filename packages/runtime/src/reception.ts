import { validTraceparent } from "@muster/base";
import { type ApiName, MusterError, type ServiceName } from "@muster/protocol";
import type { CallSpan, Metrics, Tracer } from "@muster/telemetry";
import { authorize } from "./access.ts";
import type { Auditor } from "./auditor.ts";
import type { Caller, Identified, IncomingCall } from "./caller.ts";
import type { Gatekeeper } from "./gatekeeper.ts";
import type { ServedCall } from "./handlers.ts";

export interface ReceptionOptions {
  readonly name: ServiceName;
  readonly gatekeeper: Gatekeeper;
  readonly auditor?: Auditor | undefined;
  readonly tracer?: Tracer | undefined;
  readonly metrics?: Metrics | undefined;
}

export interface Arriving {
  readonly api: ApiName;
  readonly rpc: string;
  readonly handler: unknown;
  readonly incoming: IncomingCall & { readonly request?: unknown };
  /** Set where the way in says who it is. */
  readonly known?: Identified | undefined;
}

const latencyBuckets = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10];
const anonymous: Caller = { kind: "anonymous" };

/** All that is done for every call, around its handler: access, the audit log, its span and its metrics. */
export class Reception {
  readonly #options: ReceptionOptions;
  readonly #latency;

  constructor(options: ReceptionOptions) {
    this.#options = options;
    const help = "How long calls with one request and one answer took.";
    this.#latency = options.metrics?.histogram(
      "muster_rpc_duration_seconds",
      help,
      ["service", "rpc", "code"],
      latencyBuckets,
    );
  }

  async serve(call: ServedCall, { api, rpc, handler, incoming, known }: Arriving): Promise<void> {
    const { name, gatekeeper, auditor, tracer } = this.#options;
    const since = performance.now();
    // Only a tunnelled connection has no address.
    const from = known?.address ?? incoming.getPeer().replace("unknown", "websocket");
    let who: Identified = { caller: anonymous, peer: anonymous, address: from };
    let span: CallSpan | undefined;
    let release: (() => void) | undefined;
    let ending: { response?: unknown; error?: unknown };
    try {
      who = known ?? (await gatekeeper.identify(incoming, from));
      const { caller, peer, address, credential } = who;
      const parent = validTraceparent(incoming.metadata.get("traceparent")[0]);
      // The services' own upkeep, and streams that last for days, would only be noise.
      if (call.kind !== "stream-stream" && (parent || peer.kind === "token")) {
        span = tracer?.beginCall(`muster.v1.${api}/${rpc}`, parent);
      }
      authorize(api, rpc, caller, peer);
      if (!handler) throw new MusterError("PERMISSION_DENIED", `${rpc} is not served at this address`);
      if (rpc === "Join" && peer.kind !== "service") gatekeeper.admitJoin(address);
      // A removed member's own stream is ended by presence, at no cost for each that stays.
      if (credential && call.kind !== "one-one" && rpc !== "Connect")
        release = gatekeeper.guard(credential, (error) => call.fail(error));
      ending = { response: await call.invoke(handler, { caller, address, traceparent: span?.traceparent ?? parent }) };
    } catch (error) {
      if (rpc === "Join" && who.peer.kind !== "service") gatekeeper.noteFailure(from, error);
      ending = { error };
    }
    release?.();
    if (rpc === "RevokeToken" && "response" in ending) gatekeeper.doubt();
    // What the publisher passes on, it logs itself.
    if (who.peer.kind !== "service") await auditor?.note({ api, rpc, ...who, request: incoming.request, ...ending });
    if ("error" in ending) call.fail(ending.error);
    else call.succeed(ending.response);

    const code = "error" in ending ? (ending.error instanceof MusterError ? ending.error.code : "INTERNAL") : "OK";
    span?.end(code);
    if (call.kind === "one-one")
      this.#latency?.observe({ service: name, rpc, code }, (performance.now() - since) / 1000);
  }
}
