import { Anchor, Button, Group, Stack, Text } from "@mantine/core";
import type { ExecutionJson, JobEventJson, PlannedActionJson, PlannedStepJson } from "@muster/protocol";
import { plainLine, plainText, readableJson, type StepCell, skipTextOf } from "@muster/text";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { call, isTransient, stream } from "../api/http.ts";
import { useIdentity } from "../api/identity.ts";
import { useAction } from "../components/action-dialog.tsx";
import { Details } from "../components/page.tsx";
import { Caution, Loaded, Problem } from "../components/states.tsx";
import { labelOf, Status } from "../components/status.tsx";
import { wordOf } from "../components/text.tsx";
import { exactText } from "./call-text.ts";
import type { StepState } from "./use-execution.ts";

/** The job's own page shows any amount. */
const shownLength = 64 * 1024;

interface Props {
  readonly execution: ExecutionJson;
  readonly member: string;
  readonly step: PlannedStepJson;
  readonly cell: StepCell<StepState>;
}

/** How one step went on one member, and its undo if that has begun. */
export function StepDetails({ execution, member, step, cell }: Props) {
  const { undo } = cell;
  return (
    <Stack gap="lg">
      {cell.step && step.action && (
        <Attempt execution={execution} member={member} action={step.action} state={cell.step} />
      )}
      {undo && undo.status !== "queued" && step.undo && (
        <section className="stack">
          <h3 className="section-title">Its undo</h3>
          <Attempt execution={execution} member={member} action={step.undo} state={undo} />
        </section>
      )}
    </Stack>
  );
}

interface AttemptProps extends Pick<Props, "execution" | "member"> {
  readonly action: PlannedActionJson;
  readonly state: StepState;
}

function Attempt({ execution, member, action, state }: AttemptProps) {
  const { isRunbookToken, mayApprove } = useIdentity();
  const { status, jobId, attempt, retrying, exitCode, error, resolvedBy } = state;
  const runner = action.on || member;
  const reason = wordOf(state.reason);
  return (
    <div className="stack">
      <Details
        items={{
          Status: <Status status={status} label={retrying ? `${labelOf(status)}, and to be tried again` : undefined} />,
          Why: plainLine(error) || (status === "skipped" && skipTextOf(reason)),
          "Exit code": exitCode?.toString(),
          Attempt: attempt > 1 && attempt,
          "Resolved by": resolvedBy,
          "Ran on": action.on,
          Call: <pre>{exactText(action.callByMember[member] ?? action.call)}</pre>,
          Job: jobId && !isRunbookToken && reason !== "job_refused" && (
            <Anchor component={Link} href={`/jobs/${jobId}/members/${runner}`} inherit className="mono">
              {jobId}
            </Anchor>
          ),
        }}
      />
      {status === "lost" && mayApprove && !execution.finishedAt && (
        <Resolve executionId={execution.id} member={member} />
      )}
      {jobId && reason !== "job_refused" && <Output executionId={execution.id} member={runner} state={state} />}
    </div>
  );
}

function Resolve({ executionId, member }: { executionId: string; member: string }) {
  const succeed = useAction(() => call("ResolveStep", { executionId, member, status: "RUN_STATUS_SUCCEEDED" }));
  const fail = useAction(() => call("ResolveStep", { executionId, member, status: "RUN_STATUS_FAILED" }));
  return (
    <>
      <Caution>
        The step may have run, or may still be running. The member waits for its agent, unless you have looked and know.
      </Caution>
      <Group gap="xs">
        <Button variant="default" loading={succeed.isPending} onClick={() => succeed.mutate()}>
          It succeeded: go on
        </Button>
        <Button variant="default" loading={fail.isPending} onClick={() => fail.mutate()}>
          It failed: undo
        </Button>
      </Group>
      <Problem error={succeed.error ?? fail.error} />
    </>
  );
}

function Output({
  executionId,
  member,
  state: { jobId, status },
}: {
  executionId: string;
  member: string;
  state: StepState;
}) {
  const query = useQuery({
    queryKey: ["WatchStep", jobId, member, status],
    placeholderData: keepPreviousData,
    queryFn: ({ signal }) => readOutput({ executionId, jobId, member, snapshot: true }, signal),
    refetchInterval: status === "running" && 1000,
    // The intent is stored a moment before its job.
    retry: (_count, error) => status === "running" || isTransient(error),
  });
  return (
    <Loaded query={query}>
      {({ text, isCut, isWithheld }) => (
        <>
          {isWithheld && (
            <Caution>
              This execution has a secret, so only whoever started it saw its output, until that was erased.
            </Caution>
          )}
          {text && <pre className="sunken">{plainText(text)}</pre>}
          {isCut && (
            <Text size="sm" c="dimmed">
              This is only the beginning of its output.
            </Text>
          )}
        </>
      )}
    </Loaded>
  );
}

async function readOutput(request: object, signal: AbortSignal) {
  let [text, isWithheld] = ["", false];
  for await (const messages of stream("WatchStep", request, signal)) {
    isWithheld ||= messages.some(({ job }) => job?.withheld);
    text += messages.flatMap(({ events }) => events.map(textOf)).join("");
    if (text.length > shownLength) break;
  }
  return { text: text.slice(0, shownLength), isCut: text.length > shownLength, isWithheld };
}

function textOf({ output, result }: JobEventJson): string {
  const bytes = output?.stdoutBytes ?? output?.stderrBytes;
  if (bytes) return new TextDecoder().decode(Uint8Array.from(atob(bytes), (character) => character.charCodeAt(0)));
  const value = result?.value === undefined ? result?.valueJson : readableJson(result.value);
  return output?.stdout ?? output?.stderr ?? value ?? "";
}
