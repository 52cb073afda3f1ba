import { NativeSelect } from "@mantine/core";
import {
  type ExecutionJson,
  type ExecutionState,
  type ExecutionStateWord,
  enumOfWord,
  executionStates,
} from "@muster/protocol";
import { ListChecks, ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { read, usePages } from "../api/queries.ts";
import { Page, Panel } from "../components/page.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { labelOf } from "../components/status.tsx";
import { More, Table } from "../components/table.tsx";
import { formatCount, Labels, Time, tookText } from "../components/text.tsx";
import { useParam } from "../components/url-state.ts";
import { TextFilter, useFilters } from "../logs/filters.tsx";
import { ExecutionStatus, MembersBar } from "./execution-status.tsx";

export function ExecutionsPage() {
  const { runbook } = useFilters();
  const [state, setState] = useParam("state");
  const states = executionStates.map((value) => ({ value, label: labelOf(value) }));
  return (
    <Page title="Executions" summary="Each use of a runbook, newest first.">
      <div className="filters few">
        <NativeSelect
          size="xs"
          label="State"
          data={[{ value: "", label: "Any" }, ...states]}
          value={state}
          onChange={({ target }) => setState(target.value)}
        />
        <TextFilter name="runbook" label="Runbook" />
      </div>
      <ExecutionList
        filter={{ runbook, state: state ? enumOfWord("EXECUTION_STATE", state as ExecutionStateWord) : undefined }}
      />
    </Page>
  );
}

export function ApprovalsPage() {
  return (
    <Page
      title="Approvals"
      summary="Requests that wait for somebody else. Open one to see exactly what it will run, and where."
    >
      <ExecutionList
        filter={{ state: "EXECUTION_STATE_AWAITING_APPROVAL" }}
        empty={
          <Empty
            icon={ShieldCheck}
            title="Nothing waits for approval"
            text="A request is listed here as soon as it is made."
          />
        }
      />
    </Page>
  );
}

interface ListProps {
  readonly title?: string;
  readonly filter: { readonly runbook?: string | undefined; readonly state?: ExecutionState | undefined };
  readonly empty?: ReactNode;
}

export function ExecutionList({ title, filter, empty }: ListProps) {
  const pages = usePages(
    ["ListExecutions", filter],
    async (pageToken, signal) => {
      // Under a filter, most of a page may be passed over.
      const pageSize = filter.runbook || filter.state ? 200 : 50;
      const { executions, nextPageToken } = await read("ListExecutions", { ...filter, pageToken, pageSize }, signal);
      return { items: executions, next: nextPageToken };
    },
    () => 2000,
  );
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

function Row({ execution }: { execution: ExecutionJson }) {
  const { id, runbook, check, parameters, counts, startedBy, schedule, createdAt, finishedAt } = execution;
  return (
    <tr>
      <td className="wide even-labels">
        <Link href={`/executions/${id}`} className="row-link">
          {runbook}
          {check && " (check)"}
        </Link>{" "}
        <Labels pairs={parameters} />
      </td>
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
