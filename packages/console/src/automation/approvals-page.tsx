import { ShieldCheck } from "lucide-react";
import { Page, Panel } from "../components/page.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { More, Table } from "../components/table.tsx";
import { formatCount, Time } from "../components/text.tsx";
import { CallCell, useExecutions } from "./execution-list.tsx";

export function ApprovalsPage() {
  const pages = useExecutions({ state: "EXECUTION_STATE_AWAITING_APPROVAL" });
  return (
    <Page title="Approvals" summary="Open a request to see exactly what it will run, and where.">
      <Panel flush>
        <Loaded query={pages}>
          {(executions) =>
            executions.length === 0 ? (
              <Empty
                icon={ShieldCheck}
                title="Nothing waits for approval"
                text="A request is listed here as soon as it is made."
              />
            ) : (
              <Table label="Approvals" headings={["Runbook", "Asked for by", "Members", "Approvals", "Expires"]}>
                {executions.map((execution) => {
                  const { id, approval, counts } = execution;
                  return (
                    <tr key={id}>
                      <CallCell execution={execution} />
                      <td className="narrow">{approval?.requestedBy}</td>
                      <td>{formatCount(counts?.total ?? 0)}</td>
                      <td>
                        {approval?.approvedBy.length} of {approval?.required}{" "}
                        {approval?.callerMayApprove && <span className="label">you may approve</span>}
                      </td>
                      <td>
                        <Time value={approval?.expiresAt} />
                      </td>
                    </tr>
                  );
                })}
              </Table>
            )
          }
        </Loaded>
        <More pages={pages} />
      </Panel>
    </Page>
  );
}
