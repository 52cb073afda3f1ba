import { Anchor } from "@mantine/core";
import { excerpt, formatBytes } from "@muster/base";
import { type AuditEntryJson, formatDuration } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { SearchX } from "lucide-react";
import { Link } from "wouter";
import { read, usePages } from "../api/queries.ts";
import { Page, Panel } from "../components/page.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { CountsBar, Status } from "../components/status.tsx";
import { More, Table } from "../components/table.tsx";
import { formatCount, Labels, Time } from "../components/text.tsx";
import { ChoiceFilter, TextFilter, TimeFilters, useFilters } from "./filters.tsx";

export function AuditPage() {
  const { who, action, member, job: jobId, since, until, refused } = useFilters();
  const request = { who, action, member, jobId, since, until, refused: Boolean(refused), outcomes: true };
  const pages = usePages(
    ["ReadAudit", request],
    async (cursor, signal) => {
      const { entries, nextCursor } = await read("ReadAudit", { ...request, cursor }, signal);
      return { items: entries, next: nextCursor };
    },
    () => 10_000,
  );
  return (
    <Page title="Audit" summary="Who did what, and what was refused. No entry holds a secret or a job's arguments.">
      <div className="filters">
        <ChoiceFilter name="refused" label="Outcome" choices={[{ value: "1", label: "Refused" }]} />
        <TextFilter name="who" label="Who" />
        <TextFilter name="action" label="Action" />
        <TextFilter name="member" label="Member" />
        <TextFilter name="job" label="Job" />
        <TimeFilters />
      </div>
      <Panel flush>
        <Loaded query={pages}>
          {(entries) =>
            entries.length === 0 ? (
              <Empty icon={SearchX} title="No entry passes these filters" text="A name must match exactly." />
            ) : (
              <Table
                label="The audit log"
                headings={["When", "Who", "Action", "Job or shell", "Details", "Members", "Outcome"]}
              >
                {entries.map((entry) => (
                  <Row key={entry.cursor} entry={entry} />
                ))}
              </Table>
            )
          }
        </Loaded>
        <More pages={pages} />
      </Panel>
    </Page>
  );
}

function Row({ entry: { time, who, address, action, details, members, refusal, outcome } }: { entry: AuditEntryJson }) {
  const { job, ...others } = details;
  const shortened = Object.entries(others).map(([key, value]) => readable(key, value));
  return (
    <tr>
      <td>
        <Time value={time} />
      </td>
      <td title={`From ${address}`}>{plainLine(who)}</td>
      <td>{action}</td>
      <td>
        {job && <IdLink under="/jobs" id={job} />}
        {/* Any other tunnel is forgotten a minute after it closes. */}
        {details.tunnel && (details.function === "tunnel.shell" || action === "ReadRecording") && (
          <IdLink under="/tunnels" id={details.tunnel} />
        )}
      </td>
      <td className="wraps">
        <Labels pairs={Object.fromEntries(shortened)} />
        {refusal && <div className="refusal">{plainLine(refusal)}</div>}
      </td>
      <td className="narrow" title={plainLine(members.slice(0, 100).join(", "))}>
        {members.length > 2 ? `${formatCount(members.length)} members` : plainLine(members.join(", "))}
      </td>
      <td>
        {refusal ? (
          <Status status="failed" label="refused" />
        ) : outcome ? (
          <CountsBar counts={outcome.counts} />
        ) : (
          <span className="dimmed">{details.unconfirmed ? "unconfirmed" : "allowed"}</span>
        )}
      </td>
    </tr>
  );
}

/** A detail as it is shown. A tunnel's entries count in milliseconds and bytes. */
function readable(key: string, value: string): [string, string] {
  const isCount = /^\d+$/.test(value);
  if (isCount && key === "durationMs") return ["duration", formatDuration(Number(value))];
  if (isCount && key === "bytesIn") return ["in", formatBytes(Number(value))];
  if (isCount && key === "bytesOut") return ["out", formatBytes(Number(value))];
  return [key, excerpt(value, 200)];
}

function IdLink({ under, id }: { under: string; id: string }) {
  return (
    <Anchor component={Link} href={`${under}/${encodeURIComponent(id)}`} inherit className="mono" underline="always">
      {plainLine(id.slice(0, 8))}
    </Anchor>
  );
}
