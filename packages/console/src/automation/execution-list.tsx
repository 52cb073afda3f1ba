import type { ExecutionJson, ExecutionState } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { ListChecks } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { read, usePages } from "../api/queries.ts";
import { Panel } from "../components/page.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { More, Table } from "../components/table.tsx";
import { formatCount, Time, tookText } from "../components/text.tsx";
import { parameterWords } from "./call-text.ts";
import { ExecutionStatus, MembersBar } from "./execution-status.tsx";

interface Filter {
  readonly runbook?: string | undefined;
  readonly state?: ExecutionState | undefined;
}

export function useExecutions(filter: Filter) {
  return usePages(
    ["ListExecutions", filter],
    async (pageToken, signal) => {
      // Under a filter, most of a page may be passed over.
      const pageSize = filter.runbook || filter.state ? 200 : 50;
      const { executions, nextPageToken } = await read("ListExecutions", { ...filter, pageToken, pageSize }, signal);
      return { items: executions, next: nextPageToken };
    },
    () => 2000,
  );
}

export function ExecutionList({ title, filter, empty }: { title?: string; filter: Filter; empty?: ReactNode }) {
  const pages = useExecutions(filter);
  const none = <Empty icon={ListChecks} title="No executions" text="One is listed here as soon as a runbook is run." />;
  return (
    <Panel flush title={title}>
      <Loaded query={pages}>
        {(executions) =>
          executions.length === 0 ? (
            (empty ?? none)
          ) : (
            <Table label="Executions" headings={["Runbook", "State", "Members", "By", "Requested", "Took"]}>
              {executions.map((execution) => (
                <Row key={execution.id} execution={execution} />
              ))}
            </Table>
          )
        }
      </Loaded>
      <More pages={pages} />
    </Panel>
  );
}

/** The runbook's name, which leads to the execution, and as much of its parameters as fits. */
export function CallCell({ execution }: { execution: ExecutionJson }) {
  const words = plainLine(parameterWords(execution).join(" "));
  return (
    <td className="wide">
      <Link href={`/executions/${execution.id}`} className="row-link">
        {execution.runbook}
        {execution.check && " (check)"}
      </Link>{" "}
      <span className="mono dimmed" title={words}>
        {words}
      </span>
    </td>
  );
}

function Row({ execution }: { execution: ExecutionJson }) {
  const { counts, startedBy, schedule, createdAt, finishedAt } = execution;
  return (
    <tr>
      <CallCell execution={execution} />
      <td>
        <ExecutionStatus execution={execution} />
      </td>
      <td>
        <MembersBar execution={execution} /> {formatCount(counts?.total ?? 0)}
      </td>
      <td className="narrow">{schedule ? `the schedule ${schedule}` : startedBy}</td>
      <td>
        <Time value={createdAt} />
      </td>
      <td>{tookText(createdAt, finishedAt)}</td>
    </tr>
  );
}
