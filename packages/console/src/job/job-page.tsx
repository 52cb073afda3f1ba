import { Anchor, Autocomplete } from "@mantine/core";
import { automationLabels, type JobJson, type JobSpecJson, statusWords } from "@muster/protocol";
import { plainLine, plainText } from "@muster/text";
import { Search } from "lucide-react";
import { useMemo, useState } from "react";
import { Link, useLocation } from "wouter";
import { useRpc } from "../api/queries.ts";
import { Details, Page, Panel } from "../components/page.tsx";
import { Caution, Loaded } from "../components/states.tsx";
import { JobStatus, Legend } from "../components/status.tsx";
import { counted, durationText, formatCount, Labels, Time, tookText } from "../components/text.tsx";
import { hrefOf, useParam } from "../components/url-state.ts";
import { namedWordOf } from "../run/arguments.ts";
import { JobActions } from "./job-actions.tsx";
import { callTextOf } from "./job-name.tsx";
import { PlayTable } from "./play-table.tsx";
import { ResultGroups, useFoldedResults } from "./result-groups.tsx";
import { RunMap } from "./run-map.tsx";
import { type Runs, useRuns } from "./use-runs.ts";

const stopTexts: Readonly<Record<string, string>> = {
  STOP_REASON_TOO_MANY_FAILURES: "The rollout stopped after too many failures.",
  STOP_REASON_CANARY_FAILED: "The rollout stopped, as a canary did not succeed.",
};

export function JobPage({ id }: { id: string }) {
  const runs = useRuns(id, "FoldResults", "ListTasks");
  const spec = useRpc("GetJob", { jobId: id }).data?.spec;
  const [status, setStatus] = useParam("status");
  const job = runs.data?.job;
  // Here, so that the results are asked for along with the runs, and not after them.
  const folded = useFoldedResults(id, status, !job?.play);
  return (
    <Page
      title={job ? plainLine(job.title) || callTextOf(job) : "Job"}
      back={{ href: "/jobs", label: "Jobs" }}
      badge={job && <JobStatus job={job} />}
      summary={job && <Summary job={job} />}
      actions={job && <JobActions job={job} spec={spec} />}
    >
      <Loaded query={runs}>
        {(live) => (
          <>
            {stopTexts[live.job.stopReason] && <Caution>{stopTexts[live.job.stopReason]}</Caution>}
            {live.job.withheld && <Caution>This job is sensitive, so its arguments and output are withheld.</Caution>}
            <Panel title={counted(live.ids.length, "member")} actions={<FindMember runs={live} />}>
              <Legend words={statusWords} statuses={live.statuses} chosen={status} onChoose={setStatus} />
              <RunMap runs={live} only={status} />
            </Panel>
            {live.job.play ? <PlayTable runs={live} only={status} /> : <ResultGroups {...folded} />}
            {spec && <Call job={live.job} spec={spec} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Summary({ job: { target, publisher, createdAt, finishedAt, changed } }: { job: JobJson }) {
  return (
    <>
      {target && (
        <>
          On <code>{plainLine(target)}</code>,{" "}
        </>
      )}
      by {publisher} at <Time value={createdAt} />
      {finishedAt && `, in ${tookText(createdAt, finishedAt)}`}
      {changed > 0 && `, ${formatCount(changed)} changed`}
    </>
  );
}

function FindMember({ runs: { job, ids } }: { runs: Runs }) {
  const [, navigate] = useLocation();
  const [text, setText] = useState("");
  const found = useMemo(() => ids.filter((id) => id.includes(text.trim())).slice(0, 20), [ids, text]);
  return (
    <Autocomplete
      size="xs"
      aria-label="Find a member"
      placeholder="Find a member"
      leftSection={<Search size={13} />}
      autoSelectOnBlur={false}
      selectFirstOptionOnChange
      data={found}
      value={text}
      onChange={setText}
      onOptionSubmit={(member) => navigate(`/jobs/${job.id}/members/${member}`)}
    />
  );
}

function Call({ job, spec: { invocation, policy, target } }: { job: JobJson; spec: JobSpecJson }) {
  const words = [
    ...(invocation?.args ?? []),
    ...Object.entries(invocation?.kwargs ?? {}).map(([key, value]) => namedWordOf(key, value)),
  ];
  const { rollout } = policy ?? {};
  const widths = (rollout?.stages.length ? rollout.stages : rollout ? [rollout] : []).map(
    ({ batch, batchPercent }) => batch ?? (batchPercent && `${batchPercent}%`),
  );
  const linkTo = (section: string, id: string | undefined) =>
    id && (
      <Anchor component={Link} href={`/${section}/${encodeURIComponent(id)}`} inherit className="mono">
        {plainLine(id)}
      </Anchor>
    );
  return (
    <Panel title="The call">
      <Details
        items={{
          Id: <span className="mono">{job.id}</span>,
          Function: <span className="mono">{job.function}</span>,
          Arguments: words.length > 0 && <pre>{plainText(words.join("\n").slice(0, 20_000))}</pre>,
          Target: target && <span className="mono">{plainLine(target.slice(0, 2000))}</span>,
          User: invocation?.user,
          Folder: plainLine(invocation?.cwd ?? ""),
          Variables: Object.keys(invocation?.env ?? {}).length > 0 && <Labels pairs={invocation?.env ?? {}} />,
          Timeout: durationText(invocation?.timeout),
          Mode: [invocation?.check && "check", invocation?.diff && "diff"].filter(Boolean).join(", "),
          Canaries: plainLine(rollout?.canary ?? ""),
          "At a time": widths.join(", "),
          Labels: Object.keys(job.labels).length > 0 && <Labels pairs={job.labels} />,
          "Part of the execution": linkTo("executions", job.labels[automationLabels.execution]),
          "Started by the schedule": linkTo("schedules", job.labels[automationLabels.schedule]),
          "Retry of": linkTo("jobs", job.retryOf),
          "Part of the play": linkTo("jobs", job.parent),
          Steps: job.play && (
            <Anchor component={Link} href={hrefOf("/jobs", { parent: job.id })} inherit>
              Those that were jobs
            </Anchor>
          ),
        }}
      />
    </Panel>
  );
}
