import { sleep } from "@muster/base";
import { invalid, limits, MusterError } from "@muster/protocol";
import { type Caller, describeCaller, expectCaller, type Handlers, isAdminWithNoScope } from "@muster/runtime";
import { noSuchTunnel } from "./registry.ts";
import { toTunnelMessage } from "./tunnel-message.ts";
import type { StoredTunnel, TunnelStore } from "./tunnel-store.ts";

/** A prefix that this many tunnels have is too short, however few of them the caller may see. */
const maxCandidates = 100;
/** Longer than a tunnel takes to close when it has no home. */
const closeWaitMs = 10_000;

function isVisible({ ownerUid }: StoredTunnel, caller: Caller): boolean {
  return isAdminWithNoScope(caller) || ownerUid === expectCaller(caller, "token").uid;
}

/** The RPCs that list and close tunnels. */
export function tunnelHandlers(store: TunnelStore) {
  async function find(given: string, caller: Caller): Promise<StoredTunnel> {
    const candidates = /^[0-9a-f]{1,20}$/.test(given) ? await store.find(given, maxCandidates) : [];
    const [found, ...others] = candidates.filter((tunnel) => isVisible(tunnel, caller));
    if (others.length > 0 || candidates.length === maxCandidates) {
      throw invalid(`several tunnels have an id that begins with ${given}: give more digits`);
    }
    if (found === undefined) throw noSuchTunnel(given);
    return found;
  }

  return {
    async ListTunnels({ recorded, member, pageSize, pageToken: after }, { caller }) {
      const wanted = Math.min(pageSize || limits.pageSize, limits.pageSize);
      const keepsAll = member === "" && isAdminWithNoScope(caller);
      const count = keepsAll ? wanted + 1 : limits.pageSize + 1;
      const read = await store.list({ index: recorded ? "recorded" : "open", after, count });
      const kept = read.filter((tunnel) => isVisible(tunnel, caller) && (member === "" || tunnel.member === member));
      const last = kept.length > wanted ? kept[wanted - 1] : read[count - 1];
      return { tunnels: kept.slice(0, wanted).map(toTunnelMessage), nextPageToken: last?.position };
    },

    GetTunnel: async ({ tunnelId }, { caller }) => ({ tunnel: toTunnelMessage(await find(tunnelId, caller)) }),

    async CloseTunnel({ tunnelId }, { caller, signal }) {
      const { id } = await find(tunnelId, caller);
      await store.end(id, { reason: "closed", error: `it was closed by the ${describeCaller(caller)}` });
      for (const deadline = performance.now() + closeWaitMs; performance.now() < deadline; await sleep(100, signal)) {
        const tunnel = await find(id, caller);
        if (tunnel.ending) return { tunnel: toTunnelMessage(tunnel) };
      }
      throw new MusterError("UNAVAILABLE", `the tunnel ${id} is marked to close, but has not closed yet`);
    },
  } satisfies Partial<Handlers<"TunnelService">>;
}
