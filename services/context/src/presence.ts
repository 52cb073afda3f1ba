import type { AdmissionInit } from "@muster/protocol";
import type { Handlers, Logger } from "@muster/runtime";
import type { MemberStore } from "./member-store.ts";

export function presenceHandlers(store: MemberStore, graceMs: number, log: Logger) {
  return {
    async ReportPresence(request) {
      const reply = await store.reportPresence(request, graceMs);
      if (reply === undefined) return { expired: true };
      const admissions = reply.verdicts.map(([verdict, detail, member], i): AdmissionInit => {
        if (verdict === "removed") return { removed: true };
        if (verdict === "admitted") return { number: detail };
        const addresses = { holder: detail, refused: request.arrivals[i]?.address };
        log.warn({ member, ...addresses }, "refused a second process with this member's certificate: is it a clone?");
        return { heldFrom: detail };
      });
      return { admissions, evictions: reply.evictions };
    },
  } satisfies Partial<Handlers<"ContextService">>;
}
