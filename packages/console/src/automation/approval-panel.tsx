import { Group, Text, Textarea } from "@mantine/core";
import type { ExecutionJson } from "@muster/protocol";
import { plainText } from "@muster/text";
import { Check } from "lucide-react";
import { useState } from "react";
import { call } from "../api/http.ts";
import { useIdentity } from "../api/identity.ts";
import { ActionForm, DialogButton } from "../components/action-dialog.tsx";
import { Details, Panel } from "../components/page.tsx";
import { counted, Time } from "../components/text.tsx";
import { parameterWords } from "./call-text.ts";
import { stateOf } from "./execution-status.tsx";

export function ApprovalPanel({ execution }: { execution: ExecutionJson }) {
  const { mayApprove, token } = useIdentity();
  const { id: executionId, approval, counts, resumes } = execution;
  if (approval === undefined) return null;
  const { required, requestedBy, approvedBy, rejectedBy, reason, expiresAt, callerMayApprove } = approval;
  const isOpen = stateOf(execution) === "awaiting_approval";
  const words = parameterWords(execution);
  const isAsker = !callerMayApprove && requestedBy === token.name;
  const decisions = isOpen && mayApprove && !isAsker && (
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
              {words.length > 0 && <pre className="sunken">{words.join("\n")}</pre>}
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
          Reason: reason && <span className="lines">{plainText(reason)}</span>,
          Expires: isOpen && <Time value={expiresAt} />,
        }}
      />
      {isOpen && isAsker && (
        <Text size="sm" c="dimmed">
          You asked for this, so somebody else must approve it. Send them this page's address.
        </Text>
      )}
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
