import { Button, Checkbox, Text } from "@mantine/core";
import type { ExecutionJson } from "@muster/protocol";
import { Pause, Play, Repeat, RotateCw, Square } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { call } from "../api/http.ts";
import { useIdentity } from "../api/identity.ts";
import { ActionForm, DialogButton, useAction } from "../components/action-dialog.tsx";
import { Problem } from "../components/states.tsx";
import { hrefOfRepeat } from "./call-draft.ts";
import { stateOf } from "./execution-status.tsx";

export function ExecutionActions({ execution }: { execution: ExecutionJson }) {
  const { mayStartRunbooks, mayAdminister, token } = useIdentity();
  const executionId = execution.id;
  const state = stateOf(execution);
  const steer = useAction(() => call(state === "paused" ? "ResumeExecution" : "PauseExecution", { executionId }));
  if (!mayStartRunbooks) return null;
  const mayUseSecrets = execution.secrets.length === 0 || mayAdminister || execution.startedBy === token.name;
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
      {state === "failed" && mayUseSecrets && (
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
      {execution.finishedAt && (
        <Button component={Link} href={hrefOfRepeat(execution)} variant="default" leftSection={<Repeat size={15} />}>
          Run again
        </Button>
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
      <Text size="sm">
        {hasBegun
          ? "No more steps start. Those under way are stopped where they are."
          : "The request is withdrawn, and nothing runs."}
      </Text>
      {hasBegun && (
        <Checkbox
          label="Undo the finished steps of the members that are part of the way through"
          checked={undo}
          onChange={({ target }) => setUndo(target.checked)}
        />
      )}
    </ActionForm>
  );
}
