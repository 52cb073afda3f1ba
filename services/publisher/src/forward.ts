import type { ApiName } from "@muster/protocol";
import { type Call, type Handlers, onBehalfOf, ruleOf } from "@muster/runtime";
import type { CallOptions, Stub } from "@muster/transport";

/** Options for a call to another service that is made for the caller of `call`, and ends with it. */
export function forCaller({ caller, address, signal, traceparent }: Call): CallOptions {
  return { signal, metadata: { ...onBehalfOf(caller, address), traceparent } };
}

/**
 * Handlers that pass a service's public RPCs on to it, so that one address serves all. A stub's
 * method takes and returns just what a handler of the same RPC does, streams included.
 */
export function forwardTo<Api extends ApiName>(api: Api, stub: Stub<Api>): Partial<Handlers<Api>> {
  const methods = Object.entries(stub as Record<string, (request: unknown, options: CallOptions) => unknown>);
  const handlers = methods
    .filter(
      ([rpc]) => !["service", "publisher", "publisher or automation"].includes(ruleOf(api, rpc)?.access ?? "service"),
    )
    .map(([rpc, method]) => [rpc, (request: unknown, call: Call) => method(request, forCaller(call))]);
  return Object.fromEntries(handlers);
}
