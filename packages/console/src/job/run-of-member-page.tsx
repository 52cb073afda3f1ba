import { Button, Tabs } from "@mantine/core";
import { formatBytes, isJsonObject, type Json } from "@muster/base";
import type { GetRunResponseJson, RunResultJson } from "@muster/protocol";
import { resultStatuses } from "@muster/protocol";
import { diffLinesOf, plainLine, plainText, readableJson } from "@muster/text";
import { SearchX } from "lucide-react";
import { Link } from "wouter";
import { useRpc } from "../api/queries.ts";
import { Page, Panel } from "../components/page.tsx";
import { Caution, Empty, Loaded } from "../components/states.tsx";
import { labelOf, Status } from "../components/status.tsx";
import { durationText, Time, wordOf } from "../components/text.tsx";
import { useParam } from "../components/url-state.ts";
import { Diff } from "./diff.tsx";
import { callTextOf } from "./job-name.tsx";
import { OutputViewer } from "./output-viewer.tsx";
import { useRuns } from "./use-runs.ts";

interface Run {
  readonly jobId: string;
  readonly member: string;
}

/** How often an unfinished run is asked for more output. */
const followMs = 200;

export function RunOfMemberPage({ jobId, member }: Run) {
  const runs = useRuns(jobId, "GetRun");
  const { job, ids = [], statuses = [] } = runs.data ?? {};
  const status = statuses[ids.indexOf(member)];
  const isOver = resultStatuses.some((each) => each === status);
  const run = useRpc("GetRun", { jobId, member }, { everyMs: () => status !== undefined && !isOver && followMs });
  const result = run.data?.result;
  return (
    <Page
      title={plainLine(member)}
      fills
      back={{ href: `/jobs/${jobId}`, label: job ? plainLine(job.title) || callTextOf(job) : "The job" }}
      badge={status && <Status status={status} />}
      summary={result && <Ending result={result} />}
      actions={
        <Button component={Link} href={`/members/${member}`} variant="default">
          About this member
        </Button>
      }
    >
      <Loaded query={runs}>
        {() =>
          status === undefined ? (
            <Empty icon={SearchX} title="The job has no run on this member" />
          ) : (
            <>
              {result?.error && <Caution>{plainText(result.error)}</Caution>}
              {result?.truncated && (
                <Caution>Some of the output is missing, because it passed a limit or could not be kept.</Caution>
              )}
              {job?.withheld && <Caution>This job is sensitive, so its output is withheld.</Caution>}
              <Loaded query={run}>
                {(found) =>
                  job?.play ? (
                    <TaskMessages run={found} />
                  ) : (
                    <Parts run={found} jobId={jobId} member={member} isOver={isOver} />
                  )
                }
              </Loaded>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

function Ending({ result: { exitCode, reason, startedAt, duration } }: { result: RunResultJson }) {
  const word = wordOf(reason);
  const facts = [
    exitCode !== undefined && `exit code ${exitCode}`,
    !["unspecified", "exit_code"].includes(word) && labelOf(word),
    duration && `took ${durationText(duration)}`,
    startedAt && "started at ",
  ];
  return (
    <>
      {facts.filter(Boolean).join(", ")}
      <Time value={startedAt} />
    </>
  );
}

function Parts({
  run: { stdout, stderr, result },
  isOver,
  ...run
}: Run & { run: GetRunResponseJson; isOver: boolean }) {
  const [chosen, choose] = useParam("part");
  const value: Json | undefined = result?.valueJson ? JSON.parse(result.valueJson) : result?.value;
  const sizes = { stdout, stderr };
  const usual = stdout?.bytes ? "stdout" : value !== undefined ? "value" : stderr?.bytes ? "stderr" : "stdout";
  const part =
    chosen === "stdout" || chosen === "stderr" || (chosen === "value" && value !== undefined) ? chosen : usual;
  return (
    <Tabs value={part} onChange={(next) => choose(next ?? "")} keepMounted={false} className="panel fill">
      <Tabs.List px="xs">
        <Tabs.Tab value="stdout">
          Output <span className="dimmed">{formatBytes(stdout?.bytes ?? 0)}</span>
        </Tabs.Tab>
        <Tabs.Tab value="stderr">
          Errors <span className="dimmed">{formatBytes(stderr?.bytes ?? 0)}</span>
        </Tabs.Tab>
        {value !== undefined && <Tabs.Tab value="value">Value</Tabs.Tab>}
      </Tabs.List>
      {(["stdout", "stderr"] as const).map((stream) => (
        <Tabs.Panel key={stream} value={stream} className={part === stream ? "fill" : undefined}>
          <OutputViewer {...run} stream={stream} size={sizes[stream] ?? { bytes: 0, lines: 0 }} isOver={isOver} />
        </Tabs.Panel>
      ))}
      {value !== undefined && (
        <Tabs.Panel value="value" className="value" tabIndex={0}>
          <Value value={value} />
        </Tabs.Panel>
      )}
    </Tabs>
  );
}

/** Laying out more text than this at once would block the page. */
const maxValueLength = 200_000;

function Value({ value }: { value: Json }) {
  const text = typeof value === "string" ? plainText(value) : readableJson(value);
  const diff = isJsonObject(value) && value.diff !== undefined ? diffLinesOf(value.diff, 500) : undefined;
  return (
    <>
      {diff && diff.length > 0 && <Diff lines={diff.slice(0, 2000)} />}
      <div className="group-text">
        <pre>{text.slice(0, maxValueLength)}</pre>
        {text.length > maxValueLength && <pre className="dimmed">… `muster job show --json` has the rest.</pre>}
      </div>
    </>
  );
}

function TaskMessages({ run: { tasks } }: { run: GetRunResponseJson }) {
  if (tasks.length === 0) {
    return (
      <Panel flush>
        <Empty
          title="No task left a message here"
          text="A task that fails says why, to the play's publisher and to administrators."
        />
      </Panel>
    );
  }
  return tasks.map(({ name, action, outcome, message }, i) => (
    // biome-ignore lint/suspicious/noArrayIndexKey: tasks can share a name, and are never reordered
    <Panel key={i} flush title={plainLine(name || action)} actions={<Status status={wordOf(outcome)} />}>
      <div className="group-text">
        <pre>{plainText(message)}</pre>
      </div>
    </Panel>
  ));
}
