import type { AdmissionInit, FactsUpdate } from "@muster/protocol";
import type { Handlers, Logger } from "@muster/runtime";
import type { Directory } from "./directory.ts";
import { findGateways } from "./gateways.ts";
import type { MemberStore } from "./member-store.ts";

export function presenceHandlers(store: MemberStore, directory: Directory, graceMs: number, log: Logger) {
  return {
    async ReportPresence(request, { signal }) {
      const reply = await store.reportPresence(
        { ...request, facts: await authorizedFacts(request.facts, directory, signal) },
        graceMs,
      );
      if (reply === undefined) return { expired: true };
      const admissions = reply.verdicts.map(([verdict, detail, member], i): AdmissionInit => {
        if (verdict === "removed" || verdict === "unknown") return { removed: verdict === "removed" };
        if (verdict === "admitted") return { number: detail };
        const addresses = { holder: detail, refused: request.arrivals[i]?.address };
        log.warn({ member, ...addresses }, "refused a second process with this member's certificate: is it a clone?");
        return { heldFrom: detail };
      });
      return { admissions, evictions: reply.evictions };
    },
  } satisfies Partial<Handlers<"ContextService">>;
}

/** Keeps the updates that an agent may make: about itself, and about the contexts whose gateway it is. */
async function authorizedFacts(
  updates: FactsUpdate[],
  directory: Directory,
  signal: AbortSignal,
): Promise<FactsUpdate[]> {
  const uids = updates.map(({ contextUid }) => contextUid).filter(Boolean);
  if (uids.length === 0) return updates;
  const { members } = await directory.selectUids(uids);
  const { gatewaysOf } = await findGateways(members, directory, signal);
  const pairs = new Set(
    members.flatMap((context) => gatewaysOf(context).map(({ stored }) => `${stored.uid} ${context.stored.uid}`)),
  );
  return updates.filter(({ uid, contextUid }) => contextUid === "" || pairs.has(`${uid} ${contextUid}`));
}
