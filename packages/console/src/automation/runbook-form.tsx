import { Button, Group } from "@mantine/core";
import { hasCode, invalid, type PlanExecutionResponseJson, type RunbookJson } from "@muster/protocol";
import { useMutation } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { useState } from "react";
import { useLocation, useSearchParams } from "wouter";
import { call } from "../api/http.ts";
import { ActionForm, Dialog } from "../components/action-dialog.tsx";
import { Copyable } from "../components/copyable.tsx";
import { Panel } from "../components/page.tsx";
import { Caution, Problem } from "../components/states.tsx";
import { counted } from "../components/text.tsx";
import { type PublishOnce, usePublishOnce } from "../run/publish-once.ts";
import { type CallDraft, commandLineOf, draftOfQuery, toCall } from "./call-draft.ts";
import { CallFields } from "./parameter-fields.tsx";
import { PlanView } from "./plan-view.tsx";

/** A call that the mesh refuses stays in its form. One that it accepts is shown as a plan, to be confirmed. */
export function RunbookForm({ runbook }: { runbook: RunbookJson }) {
  const [query] = useSearchParams();
  const [draft, setDraft] = useState(() => draftOfQuery(runbook, query));
  const [isOpen, setOpen] = useState(false);
  const publishOnce = usePublishOnce("execution");
  const review = useMutation({
    mutationFn: (reviewed: CallDraft) => call("PlanExecution", { call: toCall(runbook, reviewed) }),
    onSuccess: () => setOpen(true),
  });
  const close = (): void => setOpen(false);
  return (
    <Panel title="Run it">
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          review.mutate(draft);
        }}
      >
        <CallFields runbook={runbook} draft={draft} onChange={setDraft} />
        <Problem error={review.error} />
        <Group>
          <Button type="submit" aria-busy={review.isPending} leftSection={<Play size={15} />}>
            Review
          </Button>
        </Group>
      </form>
      <Dialog opened={isOpen} onClose={close} title={`Run ${runbook.name}?`} size="xl">
        {review.data && (
          <Review
            runbook={runbook}
            draft={review.variables}
            first={review.data}
            publishOnce={publishOnce}
            close={close}
          />
        )}
      </Dialog>
    </Panel>
  );
}

interface ReviewProps {
  readonly runbook: RunbookJson;
  readonly draft: CallDraft;
  readonly first: PlanExecutionResponseJson;
  readonly publishOnce: PublishOnce;
  readonly close: () => void;
}

/** The mesh starts the execution only if its version and its members are still those that were shown. */
function Review({ runbook, draft, first, publishOnce, close }: ReviewProps) {
  const [, navigate] = useLocation();
  const [{ plan, fingerprint, runbook: { approvals } = runbook }, setPlanned] = useState(first);
  const asked = toCall(runbook, draft);

  async function start(): Promise<void> {
    const request = async (requestId: string): Promise<string | undefined> =>
      (await call("StartExecution", { call: asked, requestId, fingerprint })).execution?.id;
    try {
      navigate(`/executions/${await publishOnce(asked, request)}`);
    } catch (error) {
      if (!hasCode(error, "ABORTED")) throw error;
      setPlanned(await call("PlanExecution", { call: asked }));
      throw invalid("the runbook or its members have changed: look at the new plan, and confirm again");
    }
  }

  const members = counted(new Set(plan?.stages.flatMap((stage) => stage.members)).size, "member");
  const verb = approvals > 0 ? "Ask for approval" : `${draft.check ? "Check" : "Run on"} ${members}`;
  return (
    <ActionForm verb={verb} act={start} close={close}>
      <Copyable label="Command line" text={commandLineOf(runbook, draft)} />
      {approvals > 0 && (
        <Caution>
          Nothing runs until {counted(approvals, "other operator")} approve{approvals === 1 && "s"}.
        </Caution>
      )}
      {plan && <PlanView plan={plan} />}
    </ActionForm>
  );
}
