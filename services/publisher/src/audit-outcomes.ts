import { isJobId } from "@muster/protocol";
import type { Handlers } from "@muster/runtime";
import type { Stub } from "@muster/transport";
import { forCaller } from "./forward.ts";

/** The context service has the log, and job-result the jobs. Only the publisher can ask both. */
export function readAuditHandler(
  context: Stub<"ContextService">,
  jobs: Stub<"JobResultService">,
): Handlers<"ContextService">["ReadAudit"] {
  return async (request, call) => {
    const page = await context.ReadAudit(request, forCaller(call));
    // A refused job has an id too, and another request may have been stored under it.
    const idOf = ({ details, refusal }: (typeof page.entries)[number]): string => (refusal ? "" : (details.job ?? ""));
    const jobIds = request.outcomes ? [...new Set(page.entries.map(idOf).filter(isJobId))] : [];
    if (jobIds.length === 0) return page;
    // The log matters most when something is down, so it is read even if the jobs cannot be.
    const listed = await jobs.ListJobs({ jobIds }, forCaller(call)).catch(() => undefined);
    const outcomes = new Map(listed?.jobs.map(({ id, state, counts }) => [id, { state, counts }]));
    return { ...page, entries: page.entries.map((entry) => ({ ...entry, outcome: outcomes.get(idOf(entry)) })) };
  };
}
