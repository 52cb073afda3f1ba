import { randomBytes } from "node:crypto";
import { excerpt, quote } from "@muster/base";
import {
  checkName,
  failAsTooOld,
  formatDuration,
  invalid,
  isTunnelId,
  MusterError,
  reasonOfEnd,
  type TunnelClaimInit,
  tunnelsFeature,
} from "@muster/protocol";
import { type Call, describeCaller, expectCaller, type Handlers } from "@muster/runtime";
import type { Directory, Entry } from "../directory.ts";
import { findGateways } from "../gateways.ts";
import { selectInScope } from "../scopes.ts";
import { hashOf, newSecret } from "../secrets.ts";
import { toEndMessage, toTunnelMessage } from "./tunnel-message.ts";
import type { Claimed, TunnelStore } from "./tunnel-store.ts";

export const noSuchTunnel = (id: string): MusterError =>
  new MusterError("NOT_FOUND", `there is no tunnel ${quote(id)}`);

/** What the publishers ask about the tunnels that they carry. */
export function registryHandlers(store: TunnelStore, directory: Directory): Handlers<"TunnelRegistryService"> {
  async function findMember(id: string, call: Call): Promise<Entry> {
    checkName("the member's id", id);
    const [member] = (await selectInScope(directory, `L@${id}`, call)).members;
    if (member === undefined) throw new MusterError("NOT_FOUND", `there is no member ${id}`, { reason: "no_members" });
    return member;
  }

  /** The member's own agent, or the first of its gateways that is connected and has tunnels. */
  async function findAgent(member: Entry, { signal }: Call): Promise<Entry> {
    const isContext = member.stored.context !== undefined;
    const agents = isContext ? (await findGateways([member], directory, signal)).gatewaysOf(member) : [member];
    const online = agents.filter(({ stored }) => stored.lease !== undefined);
    const able = online.find(({ stored }) => stored.features?.split(",").includes(tunnelsFeature));
    if (able) return able;
    if (online[0] === undefined) {
      throw new MusterError(
        "UNAVAILABLE",
        `${member.id} ${isContext ? "has no gateway that is connected" : "is away"}`,
        { reason: "member_away" },
      );
    }
    const whose = isContext ? `${online[0].id}, the gateway of ${member.id},` : `the agent of ${member.id}`;
    throw new MusterError("FAILED_PRECONDITION", `${whose} is too old for tunnels: upgrade it`, {
      reason: "agent_too_old",
    });
  }

  return {
    async RegisterTunnel({ env, policy, dryRun, ...request }, call) {
      if (policy === null) throw invalid("a tunnel needs a policy");
      const member = await findMember(request.member, call);
      const agent = await findAgent(member, call);
      if (dryRun) return {};
      const resumeKey = newSecret();
      const tunnel = {
        ...request,
        id: randomBytes(10).toString("hex"),
        memberUid: member.stored.uid,
        agentUid: agent.stored.uid,
        who: describeCaller(call.caller),
        ownerUid: expectCaller(call.caller, "token").uid,
        address: call.address,
        keyHash: hashOf(resumeKey),
        policy,
        idleError: `nothing passed through it for ${formatDuration(policy.idleMs)}`,
      };
      const claimed = await store.register(tunnel, excerpt(env.join(), 1000)).catch(failAsTooOld("tunnels"));
      const { context, uid } = member.stored;
      return { claim: toClaim(claimed), resumeKey, ...(context && { contextUid: uid, hops: [...context.hops] }) };
    },

    async ClaimTunnel({ resume, home }, { caller, address }) {
      const { tunnelId: id = "", resumeKey = "" } = resume ?? {};
      const ownerUid = expectCaller(caller, "token").uid;
      const claimed = await store.claim({ id, ownerUid, keyHash: hashOf(resumeKey), home, address });
      if (claimed === undefined) throw noSuchTunnel(id);
      return { claim: toClaim(claimed) };
    },

    async LocateTunnel({ tunnelId }, { caller }) {
      const [tunnel] = isTunnelId(tunnelId) ? await store.find(tunnelId) : [];
      if (tunnel?.agentUid !== expectCaller(caller, "agent").uid) throw noSuchTunnel(tunnelId);
      return { home: tunnel.home };
    },

    LocateAgent: async ({ uid }) => ({ publisher: await store.publisherOf(uid) }),

    async ReportTunnels({ reports }) {
      const verdicts = await store.report(
        reports.map(({ tunnelId: id, end, ...progress }) => ({
          ...progress,
          id,
          ending: end ? { reason: reasonOfEnd(end), error: end.error, exitCode: end.exitCode } : undefined,
        })),
      );
      return {
        verdicts: verdicts.map(({ id, epoch, ending }) => ({
          tunnelId: id,
          epoch,
          end: ending && toEndMessage(ending),
        })),
      };
    },
  };
}

function toClaim({ tunnel, agentPublisher }: Claimed): TunnelClaimInit {
  const { epoch, agentUid, policy, terminal } = tunnel;
  return { tunnel: toTunnelMessage(tunnel), epoch, agentUid, agentPublisher, policy, terminal };
}
