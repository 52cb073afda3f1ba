import { Button } from "@mantine/core";
import type { JobJson, JobState } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { History, Play, SearchX } from "lucide-react";
import { Link } from "wouter";
import { useIdentity } from "../api/identity.ts";
import { read, usePages } from "../api/queries.ts";
import { useLive } from "../api/streams.ts";
import { Page, Panel } from "../components/page.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { CountsBar, JobStatus } from "../components/status.tsx";
import { More, Table } from "../components/table.tsx";
import { formatCount, Time, tookText } from "../components/text.tsx";
import { JobLink } from "../job/job-name.tsx";
import { ChoiceFilter, isFiltered, TextFilter, TimeFilters, useFilters } from "./filters.tsx";

export function JobsPage() {
  const { mayRun } = useIdentity();
  const filters = useFilters();
  const { state, member, publisher, parent, since, until } = filters;
  const [, key, value = ""] = /^([^=]+)=(.*)$/s.exec(filters.label ?? "") ?? [];
  const request = {
    state: state ? (`JOB_STATE_${state.toUpperCase()}` as JobState) : undefined,
    function: filters.function,
    labels: key ? { [key]: value } : undefined,
    ...{ member, publisher, parent, since, until },
    topLevel: !parent,
  };
  const pages = usePages(
    ["ListJobs", request],
    async (pageToken, signal) => {
      const { jobs, nextPageToken } = await read("ListJobs", { ...request, pageToken }, signal);
      return { items: jobs, next: nextPageToken };
    },
    // The log of changes does not have the progress of runs.
    (jobs) => jobs.some((job) => job.state === "JOB_STATE_RUNNING") && 1500,
  );
  useLive("WatchJobChanges", "ListJobs");

  return (
    <Page
      title={parent ? "The jobs of a play" : "Jobs"}
      back={parent ? { href: `/jobs/${encodeURIComponent(parent)}`, label: "The play" } : undefined}
      summary="Newest first, for as long as the mesh keeps them."
      actions={
        mayRun && (
          <Button component={Link} href="/run" leftSection={<Play size={15} />}>
            Run
          </Button>
        )
      }
    >
      <div className="filters">
        <ChoiceFilter name="state" label="State" choices={["running", "succeeded", "failed"]} />
        <TextFilter name="function" label="Function" />
        <TextFilter name="member" label="Member" />
        <TextFilter name="publisher" label="By" />
        <TextFilter name="label" label="Label, as key=value" />
        <TimeFilters />
      </div>
      <Panel flush>
        <Loaded query={pages}>
          {(jobs) =>
            jobs.length > 0 ? (
              <Table label="Jobs" headings={["Job", "State", "Members", "Target", "By", "Published", "Took"]}>
                {jobs.map((job) => (
                  <Row key={job.id} job={job} />
                ))}
              </Table>
            ) : isFiltered(filters) ? (
              <Empty icon={SearchX} title="No job passes these filters" text="A name must match exactly." />
            ) : (
              <Empty
                icon={History}
                title="No jobs yet"
                text="Whatever anyone runs, from here or from a terminal, is listed as it starts."
              />
            )
          }
        </Loaded>
        <More pages={pages} />
      </Panel>
    </Page>
  );
}

function Row({ job }: { job: JobJson }) {
  const { counts, createdAt, finishedAt } = job;
  return (
    <tr>
      <td className="wide">
        <JobLink job={job} />
      </td>
      <td>
        <JobStatus job={job} />
      </td>
      <td>
        <CountsBar counts={counts} /> {formatCount(counts?.total ?? 0)}
      </td>
      <td className="mono narrow">{plainLine(job.target)}</td>
      <td className="narrow">{job.publisher}</td>
      <td>
        <Time value={createdAt} />
      </td>
      <td>{tookText(createdAt, finishedAt)}</td>
    </tr>
  );
}
