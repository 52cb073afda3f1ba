import { Group, Pagination } from "@mantine/core";
import { taskOutcomes } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { Hourglass } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { useRpc } from "../api/queries.ts";
import { Panel } from "../components/page.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { Mark } from "../components/status.tsx";
import { formatCount, wordOf } from "../components/text.tsx";
import type { Runs } from "./use-runs.ts";

const [hostsPerPage, tasksPerPage] = [24, 50];

/** A play as tasks by hosts. Hosts that did not succeed come first. `only` is a status. */
export function PlayTable({ runs: { job, ids, statuses }, only }: { runs: Runs; only: string }) {
  const [[hostPage, taskPage], setPages] = useState([1, 1]);
  const withStatus = (test: (status: string) => boolean): string[] =>
    ids.filter((_, i) => test(statuses[i] ?? "") && ["", statuses[i]].includes(only));
  const hosts = [...withStatus((status) => status !== "succeeded"), ...withStatus((status) => status === "succeeded")];
  const hostPages = Math.ceil(hosts.length / hostsPerPage);
  const firstHost = Math.max(0, Math.min(hostPage, hostPages) - 1) * hostsPerPage;
  const members = hosts.slice(firstHost, firstHost + hostsPerPage);
  const request = { jobId: job.id, members, skip: (taskPage - 1) * tasksPerPage, pageSize: tasksPerPage };
  // A task changes no host's status, so nothing else says that there is one more.
  const query = useRpc("ListTasks", request, {
    keepsLast: true,
    everyMs: () => job.state === "JOB_STATE_RUNNING" && 500,
  });
  const taskPages = Math.ceil((query.data?.total ?? 0) / tasksPerPage);

  return (
    <Panel
      flush
      title="Tasks by hosts"
      actions={
        <>
          <Pager noun="Hosts" pages={hostPages} page={hostPage} onChange={(page) => setPages([page, taskPage])} />
          <Pager noun="Tasks" pages={taskPages} page={taskPage} onChange={(page) => setPages([hostPage, page])} />
        </>
      }
    >
      <Loaded query={query}>
        {({ tasks, request: { members: shown = [], skip = 0 } }) =>
          tasks.length === 0 ? (
            <Empty icon={Hourglass} title="No task has ended yet" />
          ) : (
            // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
            <section className="table-scroll" aria-label="Tasks by hosts" tabIndex={0}>
              <table className="table play" data-many={shown.length > 8 || undefined}>
                <thead>
                  <tr>
                    <th>Task</th>
                    {shown.map((host) => (
                      <th key={host} className="host">
                        <Link href={`/jobs/${job.id}/members/${host}`} className="row-link">
                          {host}
                        </Link>
                      </th>
                    ))}
                    <th>On all hosts</th>
                  </tr>
                </thead>
                <tbody>
                  {tasks.map(({ name, action, outcomes, counts }, i) => (
                    // biome-ignore lint/suspicious/noArrayIndexKey: tasks can share a name, and are never reordered
                    <tr key={skip + i}>
                      <th scope="row">
                        {plainLine(name || action)}{" "}
                        <span className="mono dimmed">{name && name !== action && plainLine(action)}</span>
                      </th>
                      {shown.map((host, column) => (
                        <Outcome key={host} word={wordOf(outcomes[column] ?? "unspecified")} />
                      ))}
                      <td className="dimmed">
                        {taskOutcomes
                          .flatMap((word) => (counts[word] ? `${formatCount(counts[word])} ${word}` : []))
                          .join(", ")}
                      </td>
                    </tr>
                  ))}
                </tbody>
              </table>
            </section>
          )
        }
      </Loaded>
    </Panel>
  );
}

function Outcome({ word }: { word: string }) {
  const isKnown = word !== "unspecified";
  return (
    <td className="host" title={isKnown ? word : undefined}>
      {isKnown && <Mark status={word} size={18} />}
      <span className="unseen">{isKnown ? word : "not run"}</span>
    </td>
  );
}

function Pager({
  noun,
  pages,
  page,
  onChange,
}: {
  noun: string;
  pages: number;
  page: number;
  onChange: (page: number) => void;
}) {
  return (
    pages > 1 && (
      <Group gap={6} role="group" aria-label={noun}>
        <span className="dimmed">{noun}</span>
        <Pagination total={pages} value={page} onChange={onChange} siblings={0} />
      </Group>
    )
  );
}
