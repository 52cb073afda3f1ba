import { hasCode, hasReason, meshTooOld } from "@muster/protocol";
import { type Caller, Multiplexer, onBehalfOf, type ServiceScope } from "@muster/runtime";
import type { CallOptions, Stub } from "@muster/transport";

export type TokenCaller = Caller & { readonly kind: "token" };

/** The services that this one calls. */
export interface Peers {
  readonly context: Stub<"ContextService">;
  readonly owners: Stub<"OwnerService">;
  readonly holds: Stub<"HoldService">;
  readonly jobs: Stub<"JobResultService">;
  readonly publisher: Stub<"PublisherService">;
  readonly automatedJobs: Stub<"AutomatedJobService">;
}

/** The publisher's health depends on the others' and not on this one's, and this one can start without it. */
export function connectPeers(scope: ServiceScope): Peers {
  const [context, publisher] = [scope.channel("context"), scope.optionalChannel("publisher")];
  return {
    context: context.stub("ContextService"),
    owners: context.stub("OwnerService"),
    holds: scope.optionalChannel("file").stub("HoldService"),
    jobs: new Multiplexer(scope.channel("job-result")).stub("JobResultService", ["GetJob", "WatchJob"]),
    publisher: publisher.stub("PublisherService"),
    automatedJobs: publisher.stub("AutomatedJobService"),
  };
}

/** For what the service reads with its own authority. */
export const ownCaller: TokenCaller = { kind: "token", uid: "automation", name: "automation", role: "viewer" };

interface Origin {
  readonly caller: Caller;
  readonly address?: string | undefined;
  readonly signal: AbortSignal;
  readonly traceparent?: string | undefined;
}

/** Options for a call that is made for someone. A handler's `Call` will do as the origin. */
export function actingFor({ caller, address = "", signal, traceparent }: Origin): CallOptions {
  return { signal, metadata: { ...onBehalfOf(caller, address), traceparent } };
}

/** For the `catch` of a call to a peer. A service of the first release knows neither this one nor its RPCs. */
export function explainOldPeer(error: unknown): never {
  const isOld = hasCode(error, "UNIMPLEMENTED") || hasReason(error, "no_credential");
  throw isOld ? meshTooOld("runbooks and schedules", error) : error;
}
