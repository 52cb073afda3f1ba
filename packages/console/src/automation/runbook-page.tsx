import { Button, Group, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import type { GetRunbookResponseJson, RunbookJson } from "@muster/protocol";
import { plainLine, plainText } from "@muster/text";
import { useQuery } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { useId, useState } from "react";
import { useLocation } from "wouter";
import { call } from "../api/http.ts";
import { useIdentity } from "../api/identity.ts";
import { useRpc } from "../api/queries.ts";
import { ActionForm, Dialog, DialogButton } from "../components/action-dialog.tsx";
import { Copyable } from "../components/copyable.tsx";
import { Page, Panel } from "../components/page.tsx";
import { Caution, Loaded } from "../components/states.tsx";
import { counted, Time } from "../components/text.tsx";
import { type PublishOnce, usePublishOnce } from "../run/publish-once.ts";
import { ExecutionList } from "./executions-page.tsx";
import { type CallDraft, CallFields, commandLineOf, emptyCall, toCall } from "./parameter-fields.tsx";
import { PlanView } from "./plan-view.tsx";
import { AddRunbookButton } from "./runbooks-page.tsx";

export function RunbookPage({ name }: { name: string }) {
  const { mayStartRunbooks, mayAdminister } = useIdentity();
  const query = useRpc("GetRunbook", { name }, { everyMs: 10_000 });
  const runbook = query.data?.runbook;
  return (
    <Page
      title={plainLine(name)}
      back={{ href: "/runbooks", label: "Runbooks" }}
      summary={runbook && plainLine(runbook.description)}
      actions={mayAdminister && query.data && <Changes found={query.data} name={name} />}
    >
      <Loaded query={query}>
        {({ source }) =>
          runbook && (
            <>
              {mayStartRunbooks && <RunForm runbook={runbook} />}
              <Panel
                title={`Version ${runbook.version}`}
                actions={
                  <span className="dimmed">
                    Added by {runbook.addedBy} at <Time value={runbook.addedAt} />
                  </span>
                }
              >
                <pre>{plainText(source)}</pre>
              </Panel>
              <ExecutionList title="Executions" filter={{ runbook: name }} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

function Changes({ name, found: { source, files } }: { name: string; found: GetRunbookResponseJson }) {
  const [, navigate] = useLocation();
  const remove = (): Promise<void> => call("RemoveRunbook", { name }).then(() => navigate("/runbooks"));
  return (
    <>
      {files.length === 0 && <AddRunbookButton label="Edit" source={source} />}
      <DialogButton label="Remove" title={`Remove the runbook ${name}?`}>
        {(close) => (
          <ActionForm verb="Remove it" isDangerous act={remove} close={close}>
            <Text size="sm">Its executions go on. A schedule that starts it will fail.</Text>
          </ActionForm>
        )}
      </DialogButton>
    </>
  );
}

function RunForm({ runbook }: { runbook: RunbookJson }) {
  const [draft, setDraft] = useState(emptyCall);
  const [isOpen, { open, close }] = useDisclosure();
  const publishOnce = usePublishOnce("execution");
  return (
    <Panel title="Run it">
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          open();
        }}
      >
        <CallFields runbook={runbook} draft={draft} onChange={setDraft} />
        <Group>
          <Button type="submit" leftSection={<Play size={15} />}>
            Review
          </Button>
        </Group>
      </form>
      <Dialog opened={isOpen} onClose={close} title={`Run ${runbook.name}?`} size="xl">
        <Review runbook={runbook} draft={draft} publishOnce={publishOnce} close={close} />
      </Dialog>
    </Panel>
  );
}

interface ReviewProps {
  readonly runbook: RunbookJson;
  readonly draft: CallDraft;
  readonly publishOnce: PublishOnce;
  readonly close: () => void;
}

/** The mesh starts the execution only if its version and its members are still those that were shown. */
function Review({ runbook, draft, publishOnce, close }: ReviewProps) {
  const [, navigate] = useLocation();
  const asked = toCall(runbook, draft);
  const query = useQuery({
    queryKey: ["plan", useId()],
    queryFn: ({ signal }) => call("PlanExecution", { call: asked }, signal),
    staleTime: "static",
    gcTime: 0,
  });
  return (
    <Loaded query={query}>
      {({ plan, fingerprint, runbook: { approvals } = runbook }) => {
        const request = async (requestId: string): Promise<string | undefined> =>
          (await call("StartExecution", { call: asked, requestId, fingerprint })).execution?.id;
        const start = async (): Promise<void> => navigate(`/executions/${await publishOnce(asked, request)}`);
        const members = counted(new Set(plan?.stages.flatMap((stage) => stage.members)).size, "member");
        const verb = approvals > 0 ? "Ask for approval" : `${draft.check ? "Check" : "Run on"} ${members}`;
        return (
          <ActionForm verb={verb} act={start} close={close}>
            <Copyable label="Command line" text={commandLineOf(runbook, draft)} />
            {plan && <PlanView plan={plan} />}
            {approvals > 0 && (
              <Caution>
                Nothing runs until {counted(approvals, "other operator")} approve{approvals === 1 && "s"}.
              </Caution>
            )}
          </ActionForm>
        );
      }}
    </Loaded>
  );
}
