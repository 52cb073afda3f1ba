import { quote } from "@muster/base";
import { hasReason, invalid, MusterError, type ServeTunnelRequest, type TunnelInvitation } from "@muster/protocol";
import { type Call, expectCaller, type Handlers } from "@muster/runtime";
import type { Stub } from "@muster/transport";
import { forCaller } from "../forward.ts";
import type { Relay } from "../relay.ts";
import { firstAndRest } from "./first-and-rest.ts";
import type { AgentLink, Home } from "./home.ts";
import type { Homes } from "./homes.ts";
import type { Publishers } from "./publishers.ts";

export interface AgentCallDependencies {
  readonly registry: Stub<"TunnelRegistryService">;
  readonly relay: Relay;
  readonly homes: Homes;
  readonly publishers: Publishers;
}

/** Gets an invitation to its agent, and the agent's call to the tunnel's home, at whichever publishers they are. */
export function agentCalls({ registry, relay, homes, publishers }: AgentCallDependencies) {
  function inviteHere(agentUid: string, tunnel: TunnelInvitation): void {
    if (!relay.send(agentUid, { tunnel }))
      throw new MusterError("UNAVAILABLE", "the member's agent has just gone away");
  }

  function homeOf(invitation: TunnelInvitation, { caller }: Call): Home | undefined {
    const home = homes.find(invitation);
    return home?.agentUid === expectCaller(caller, "agent").uid ? home : undefined;
  }

  async function relayToHome(invitation: TunnelInvitation, agent: AgentLink, call: Call): Promise<void> {
    const options = forCaller(call);
    const { home } = await registry.LocateTunnel(invitation, options);
    if (home === publishers.ownAddress) throw notAwaited(invitation);
    const { send, write, responses } = publishers.at(home).RelayTunnel(options);
    send({ request: { invitation } });
    const passRequests = async (): Promise<void> => {
      for await (const request of agent.requests) await write({ request });
    };
    // Whichever call has ended, the loop below ends too.
    passRequests().catch(() => {});
    for await (const { response } of responses) if (response) await agent.write(response);
  }

  return {
    async invite(agentPublisher: string, agentUid: string, invitation: TunnelInvitation): Promise<void> {
      if (agentPublisher === publishers.ownAddress) return inviteHere(agentUid, invitation);
      await publishers.at(agentPublisher).InviteAgent({ agentUid, invitation }, { timeoutMs: 5000 }).catch(blamePeer);
    },

    ServeTunnel: (async (all, call) => {
      const [invitation, requests] = await invitationIn(all);
      const agent = { requests, send: call.send, write: call.write };
      await (homeOf(invitation, call)?.takeAgent(agent) ?? relayToHome(invitation, agent, call));
    }) satisfies Handlers<"AgentService">["ServeTunnel"],

    TunnelPeerService: {
      async InviteAgent({ agentUid, invitation }) {
        if (invitation === null) throw invalid("the request has no invitation");
        inviteHere(agentUid, invitation);
        return {};
      },

      async RelayTunnel(all, call) {
        async function* unwrapped(): AsyncGenerator<ServeTunnelRequest> {
          for await (const { request } of all) if (request) yield request;
        }
        const [invitation, requests] = await invitationIn(unwrapped());
        const home = homeOf(invitation, call);
        if (home === undefined) throw notAwaited(invitation);
        await home.takeAgent({
          requests,
          send: (response) => call.send({ response }),
          write: (response) => call.write({ response }),
        });
      },
    } satisfies Handlers<"TunnelPeerService">,
  };
}

async function invitationIn(
  all: AsyncIterable<ServeTunnelRequest>,
): Promise<[TunnelInvitation, AsyncIterable<ServeTunnelRequest>]> {
  const [first, rest] = await firstAndRest(all);
  if (!first?.invitation) throw invalid("an agent's first message must be its invitation");
  return [first.invitation, rest];
}

function notAwaited({ tunnelId }: TunnelInvitation): MusterError {
  return new MusterError("NOT_FOUND", `no caller waits for the tunnel ${quote(tunnelId)}`);
}

function blamePeer(cause: unknown): never {
  if (!hasReason(cause, "not_sent")) throw cause;
  const advice = "each publisher must be able to reach the others at their --advertise-address";
  throw new MusterError("UNAVAILABLE", `the member is connected to another publisher: ${cause.message}; ${advice}`);
}
