import type { ApiName, Apis, RpcShape } from "@muster/protocol";
import type { Audience } from "./access.ts";
import type { CallDescription } from "./audit-entry.ts";

/** `response` is empty if the call failed. If the requests are a stream, the description cannot use them. */
type Describe<Rpc extends RpcShape> = (
  request: Rpc["request"],
  response: Partial<Rpc["responseInit"]>,
) => CallDescription;

/** All that the call pipeline knows about one RPC. */
export interface RpcRule<Rpc extends RpcShape = RpcShape> {
  /** Who may call it. */
  readonly access: Audience;
  /**
   * What the audit log gets. A call that is refused is always logged.
   *
   * - `"refusals"`: nothing more. For an RPC that changes nothing, or that only services call.
   * - `{ describe }`: also every call that succeeds, or that may have had its effect.
   * - `{ describe, byHandler: true }`: the handler logs what it accepts, and `describe` serves for refusals only.
   */
  readonly audit: "refusals" | { readonly describe: Describe<Rpc>; readonly byHandler?: true };
  /**
   * Which rate limit applies to the caller's address. Every RPC is under the limit on wrong tokens.
   *
   * - `"none"`: no other.
   * - `"secrets"`: no other, but a wrong secret in the request counts as a wrong token.
   * - `"joins"`: the same, and the limit on joining machines.
   */
  readonly throttle: "none" | "secrets" | "joins";
  /** A stream is ended when its credential stops working. Set this if its handler sees to that. */
  readonly handlesRevocation?: true;
  /** Set if the RPC can make a token stop working. After it succeeds, no token is taken from the cache. */
  readonly revokesTokens?: true;
}

/** A rule for each RPC of one gRPC service. */
export type RulesOf<Api extends ApiName> = {
  readonly [Rpc in keyof Apis[Api]]: Apis[Api][Rpc] extends RpcShape ? RpcRule<Apis[Api][Rpc]> : never;
};
