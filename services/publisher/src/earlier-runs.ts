import { quote } from "@muster/base";
import { type EarlierRuns, fromRunStatus, type MemberRef, MusterError, type RunSummary } from "@muster/protocol";
import type { CallOptions, Stub } from "@muster/transport";

export async function allRuns(
  jobs: Stub<"JobResultService">,
  jobId: string,
  options: CallOptions,
): Promise<RunSummary[]> {
  const all: RunSummary[] = [];
  let pageToken = "";
  do {
    const { runs, nextPageToken } = await jobs.ListRuns({ jobId, pageToken }, options);
    all.push(...runs);
    pageToken = nextPageToken;
  } while (pageToken !== "");
  return all;
}

/** Those of the members that ended so in the earlier job. Throws NOT_FOUND if there are none. */
export async function fromEarlierJob(
  members: readonly MemberRef[],
  { jobId, statuses }: EarlierRuns,
  jobs: Stub<"JobResultService">,
  options: CallOptions,
): Promise<MemberRef[]> {
  const runs = await allRuns(jobs, jobId, options);
  const ids = new Set(
    runs.filter(({ status }) => statuses.length === 0 || statuses.includes(status)).map(({ agent }) => agent),
  );
  const chosen = members.filter(({ id }) => ids.has(id));
  if (chosen.length > 0) return chosen;
  const how = statuses.length > 0 ? `ended as ${statuses.map(fromRunStatus).join(" or ")}` : "had a run";
  throw new MusterError("NOT_FOUND", `none of the target's members ${how} in the job ${quote(jobId)}`);
}
