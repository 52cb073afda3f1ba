import { Button, Checkbox, Group, Text, Textarea } from "@mantine/core";
import type { ExecutionJson } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { Check, Pause, Play, RotateCw, Square } from "lucide-react";
import { useState } from "react";
import { call } from "../api/http.ts";
import { useIdentity } from "../api/identity.ts";
import { ActionForm, DialogButton, useAction } from "../components/action-dialog.tsx";
import { Details, Panel } from "../components/page.tsx";
import { Problem } from "../components/states.tsx";
import { counted, Time } from "../components/text.tsx";
import { stateOf } from "./execution-status.tsx";

export function ExecutionActions({ execution }: { execution: ExecutionJson }) {
  const { mayStartRunbooks } = useIdentity();
  const executionId = execution.id;
  const state = stateOf(execution);
  const steer = useAction(() => call(state === "paused" ? "ResumeExecution" : "PauseExecution", { executionId }));
  if (!mayStartRunbooks) return null;
  return (
    <>
      <Problem error={steer.error} />
      {["running", "paused"].includes(state) && !execution.cancelling && (
        <Button
          variant="default"
          loading={steer.isPending}
          onClick={() => steer.mutate()}
          leftSection={state === "paused" ? <Play size={15} /> : <Pause size={15} />}
        >
          {state === "paused" ? "Resume" : "Pause"}
        </Button>
      )}
      {!execution.finishedAt && (
        <DialogButton label="Cancel" title="Cancel this execution?" leftSection={<Square size={13} />}>
          {(close) => <Cancel executionId={executionId} hasBegun={state !== "awaiting_approval"} close={close} />}
        </DialogButton>
      )}
      {state === "failed" && (
        <DialogButton
          label="Resume from the failure"
          title="Resume this execution?"
          leftSection={<RotateCw size={15} />}
        >
          {(close) => (
            <ActionForm verb="Resume" act={() => call("ResumeExecution", { executionId })} close={close}>
              <Text size="sm">
                Each member starts at its first step that did not succeed or was undone.
                {execution.approval && " It needs approval again."}
              </Text>
            </ActionForm>
          )}
        </DialogButton>
      )}
    </>
  );
}

function Cancel({ executionId, hasBegun, close }: { executionId: string; hasBegun: boolean; close: () => void }) {
  const [undo, setUndo] = useState(false);
  return (
    <ActionForm
      verb="Cancel the execution"
      isDangerous
      act={() => call("CancelExecution", { executionId, undo })}
      close={close}
    >
      <Text size="sm">No more steps start. Those under way are stopped where they are.</Text>
      {hasBegun && (
        <Checkbox
          label="Undo the finished steps of the members that are under way"
          checked={undo}
          onChange={({ target }) => setUndo(target.checked)}
        />
      )}
    </ActionForm>
  );
}

export function ApprovalPanel({ execution }: { execution: ExecutionJson }) {
  const { mayApprove } = useIdentity();
  const { id: executionId, approval, counts, resumes } = execution;
  if (approval === undefined) return null;
  const { required, requestedBy, approvedBy, rejectedBy, reason, expiresAt, callerMayApprove } = approval;
  const isOpen = stateOf(execution) === "awaiting_approval";
  const decisions = isOpen && mayApprove && (
    <Group gap="xs">
      <DialogButton label="Reject" title="Reject this request?">
        {(close) => <Reject executionId={executionId} close={close} />}
      </DialogButton>
      {callerMayApprove && (
        <DialogButton label="Approve" title="Approve this request?" variant="filled" leftSection={<Check size={15} />}>
          {(close) => (
            <ActionForm verb="Approve it" act={() => call("ApproveExecution", { executionId })} close={close}>
              <Text size="sm">
                {approvedBy.length + 1 >= required ? "It starts at once" : "Once enough others have approved, it runs"}{" "}
                as the plan on this page says, on {counted(counts?.total ?? 0, "member")}.
              </Text>
            </ActionForm>
          )}
        </DialogButton>
      )}
    </Group>
  );
  return (
    <Panel
      title={`Approval${resumes > 0 ? " of the resumption" : ""}: ${approvedBy.length} of ${required}`}
      actions={decisions}
    >
      <Details
        items={{
          "Asked for by": requestedBy,
          "Approved by": approvedBy.join(", "),
          "Rejected by": rejectedBy,
          Reason: plainLine(reason),
          Expires: isOpen && <Time value={expiresAt} />,
        }}
      />
    </Panel>
  );
}

function Reject({ executionId, close }: { executionId: string; close: () => void }) {
  const [reason, setReason] = useState("");
  return (
    <ActionForm verb="Reject it" isDangerous act={() => call("RejectExecution", { executionId, reason })} close={close}>
      <Textarea
        label="Reason"
        data-autofocus
        maxLength={1000}
        value={reason}
        onChange={({ target }) => setReason(target.value)}
      />
    </ActionForm>
  );
}
