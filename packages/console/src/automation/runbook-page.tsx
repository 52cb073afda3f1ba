import { Text } from "@mantine/core";
import type { GetRunbookResponseJson } from "@muster/protocol";
import { plainLine, plainText } from "@muster/text";
import { useLocation } from "wouter";
import { call } from "../api/http.ts";
import { useIdentity } from "../api/identity.ts";
import { useRpc } from "../api/queries.ts";
import { ActionForm, DialogButton } from "../components/action-dialog.tsx";
import { Page, Panel } from "../components/page.tsx";
import { Loaded } from "../components/states.tsx";
import { counted, Time } from "../components/text.tsx";
import { ExecutionList } from "./execution-list.tsx";
import { RunbookForm } from "./runbook-form.tsx";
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
              {mayStartRunbooks && <RunbookForm runbook={runbook} />}
              <Panel
                title={`Version ${runbook.version}`}
                actions={
                  <span className="dimmed">
                    Added by {runbook.addedBy} at <Time value={runbook.addedAt} />
                  </span>
                }
              >
                <details open={!mayStartRunbooks}>
                  <summary>Its YAML, with {counted(runbook.steps.length, "step")}</summary>
                  <pre>{plainText(source)}</pre>
                </details>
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
