import { Anchor, Drawer } from "@mantine/core";
import type { ExecutionJson, ExecutionPlanJson } from "@muster/protocol";
import { plainLine, plainText } from "@muster/text";
import { Link, useLocation, useSearchParams } from "wouter";
import { useIdentity } from "../api/identity.ts";
import { useRpc } from "../api/queries.ts";
import { Details, Page, Panel } from "../components/page.tsx";
import { Caution, Loaded } from "../components/states.tsx";
import { counted, formatCount, Time, tookText } from "../components/text.tsx";
import { hrefOf } from "../components/url-state.ts";
import { ApprovalPanel } from "./approval-panel.tsx";
import { parameterWords } from "./call-text.ts";
import { ExecutionActions } from "./execution-actions.tsx";
import { ExecutionStatus } from "./execution-status.tsx";
import { PlanView } from "./plan-view.tsx";
import { StepDetails } from "./step-details.tsx";
import { StepGrid } from "./step-grid.tsx";
import { type Cells, useExecution } from "./use-execution.ts";

export function ExecutionPage({ id }: { id: string }) {
  const query = useRpc("GetExecution", { executionId: id });
  const live = useExecution(id);
  const execution = live.execution ?? query.data?.execution;
  return (
    <Page
      title={execution ? `${execution.runbook}${execution.check ? " (check)" : ""}` : "Execution"}
      back={{ href: "/executions", label: "Executions" }}
      badge={execution && <ExecutionStatus execution={execution} />}
      summary={execution && <Summary execution={execution} />}
      actions={execution && <ExecutionActions execution={execution} />}
    >
      <Loaded query={query}>
        {({ plan, source }) => {
          if (!execution || !plan) return null;
          const { lost = 0 } = execution.counts ?? {};
          const { approvedBy = [], required = 0 } = execution.approval ?? {};
          const isAsking = approvedBy.length < required;
          return (
            <>
              {lost > 0 && (
                <Caution>
                  A step is lost on {counted(lost, "member")}. It is neither retried nor undone until its agent returns,
                  or somebody opens its cell and says how it ended.
                </Caution>
              )}
              {isAsking && <ApprovalPanel execution={execution} />}
              {(!isAsking || execution.resumes > 0) && (
                <Loaded query={{ ...query, data: live.execution, error: live.failure ?? null }}>
                  {() => <Steps execution={execution} plan={plan} cells={live.cells} />}
                </Loaded>
              )}
              <div className="split wide-side side-first">
                <Panel title="The plan">
                  <PlanView plan={plan} />
                  <details>
                    <summary>Version {execution.version} of the runbook</summary>
                    <pre>{plainText(source)}</pre>
                  </details>
                </Panel>
                <div className="stack">
                  <Call execution={execution} />
                  {!isAsking && <ApprovalPanel execution={execution} />}
                </div>
              </div>
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function Summary({ execution: { startedBy, createdAt, finishedAt, counts, resumes } }: { execution: ExecutionJson }) {
  return (
    <>
      By {startedBy} at <Time value={createdAt} />
      {finishedAt && `, in ${tookText(createdAt, finishedAt)}`}
      {Boolean(counts?.changed) && `, ${formatCount(counts?.changed ?? 0)} changed`}
      {resumes > 0 && `, resumed ${counted(resumes, "time")}`}
    </>
  );
}

/** The grid, and the cell that the URL names. */
function Steps({ execution, plan, cells }: { execution: ExecutionJson; plan: ExecutionPlanJson; cells: Cells }) {
  const [path, navigate] = useLocation();
  const [params] = useSearchParams();
  const hrefOfCell = (member?: string, step?: string): string =>
    hrefOf(path, { ...Object.fromEntries(params), member, step });
  const member = params.get("member") ?? "";
  const step = plan.stages.flatMap(({ steps }) => steps).find(({ id }) => id === params.get("step"));
  const cell = step && cells.get(member)?.get(step.id);
  return (
    <>
      <StepGrid plan={plan} cells={cells} hrefOfCell={hrefOfCell} />
      <Drawer
        opened={cell !== undefined}
        onClose={() => navigate(hrefOfCell(), { replace: true })}
        position="right"
        size="lg"
        title={<b>{cell && `${step.id} on ${member}`}</b>}
        closeButtonProps={{ "aria-label": "Close" }}
      >
        {cell && <StepDetails execution={execution} member={member} step={step} cell={cell} />}
      </Drawer>
    </>
  );
}

function Call({ execution }: { execution: ExecutionJson }) {
  const { id, runbook, version, limit, schedule } = execution;
  const values = parameterWords(execution);
  const { isRunbookToken } = useIdentity();
  const link = (href: string, text: string) => (
    <Anchor component={Link} href={href} inherit>
      {text}
    </Anchor>
  );
  return (
    <Panel title="The call">
      <Details
        items={{
          Id: <span className="mono">{id}</span>,
          Runbook: link(`/runbooks/${runbook}`, `${runbook}, version ${version}`),
          Parameters: values.length > 0 && <pre>{values.join("\n")}</pre>,
          Limit: limit && <span className="mono">{plainLine(limit)}</span>,
          Schedule: schedule && link(`/schedules/${schedule}`, schedule),
          Jobs: !isRunbookToken && link(hrefOf("/jobs", { label: `muster/execution=${id}` }), "Those of its steps"),
        }}
      />
    </Panel>
  );
}
