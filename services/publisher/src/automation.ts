import { hasReason, MusterError } from "@muster/protocol";
import { type Handlers, type HealthParts, partsOfPeer } from "@muster/runtime";
import type { Channel } from "@muster/transport";
import { forwardTo } from "./forward.ts";

const advice =
  "if this mesh has no automation service, run `muster init` again and then `muster serve automation`; see docs/deploy.md";

const probeMs = 1000;

type Forwarder = (request: unknown, call: unknown) => Promise<unknown> | AsyncIterable<unknown>;

/** Forwards the automation service's RPCs. A mesh need not run it, so a caller who cannot reach it hears how to add it. */
export function automationHandlers(channel: Channel): Partial<Handlers<"AutomationService">> {
  function explain(cause: unknown): never {
    if (channel.hasConnected || !hasReason(cause, "not_sent")) throw cause;
    throw new MusterError("UNAVAILABLE", `${cause.message}; ${advice}`, { cause, reason: "not_sent" });
  }
  async function* explained(stream: AsyncIterable<unknown>): AsyncGenerator<unknown> {
    try {
      yield* stream;
    } catch (error) {
      explain(error);
    }
  }
  const forwarders = forwardTo("AutomationService", channel.stub("AutomationService")) as Record<string, Forwarder>;
  const handlers = Object.entries(forwarders).map(([rpc, forward]): [string, Forwarder] => [
    rpc,
    (request, call) => {
      const answer = forward(request, call);
      return answer instanceof Promise ? answer.catch(explain) : explained(answer);
    },
  ]);
  return Object.fromEntries(handlers);
}

/** The service is a part of the mesh's health only once this publisher has seen it. */
export async function automationHealth(channel: Channel): Promise<HealthParts> {
  const parts = await partsOfPeer("automation", channel, AbortSignal.timeout(probeMs));
  return channel.hasConnected ? parts : {};
}
