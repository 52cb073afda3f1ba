import { Text, Textarea } from "@mantine/core";
import { invalid, type RunbookProblemJson } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { BookOpen } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { call } from "../api/http.ts";
import { useIdentity } from "../api/identity.ts";
import { useEveryPage } from "../api/queries.ts";
import { ActionForm, DialogButton } from "../components/action-dialog.tsx";
import { Page, Panel } from "../components/page.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { Table } from "../components/table.tsx";
import { counted, Time } from "../components/text.tsx";

export function RunbooksPage() {
  const { mayAdminister } = useIdentity();
  const query = useEveryPage("ListRunbooks", {}, ({ runbooks }) => runbooks);
  return (
    <Page
      title="Runbooks"
      summary="Lists of steps that each member goes through at its own pace."
      actions={mayAdminister && <AddRunbookButton label="Add a runbook" source="" variant="filled" />}
    >
      <Panel flush>
        <Loaded query={query}>
          {(runbooks) =>
            runbooks.length === 0 ? (
              <Empty
                icon={BookOpen}
                title="No runbooks yet"
                text="An administrator adds one here, or with muster runbook add FILE."
              />
            ) : (
              <Table label="Runbooks" headings={["Runbook", "What it does", "Steps", "Approvals", "Version", "Added"]}>
                {runbooks.map(({ name, description, steps, approvals, version, addedAt }) => (
                  <tr key={name}>
                    <th scope="row">
                      <Link href={`/runbooks/${name}`} className="row-link">
                        {name}
                      </Link>
                    </th>
                    <td className="wide dimmed" title={plainLine(description)}>
                      {plainLine(description)}
                    </td>
                    <td>{steps.length}</td>
                    <td>{approvals || "none"}</td>
                    <td>{version}</td>
                    <td>
                      <Time value={addedAt} />
                    </td>
                  </tr>
                ))}
              </Table>
            )
          }
        </Loaded>
      </Panel>
    </Page>
  );
}

export function AddRunbookButton({ label, source, variant }: { label: string; source: string; variant?: string }) {
  return (
    <DialogButton label={label} title={source ? "Edit the runbook" : label} width="xl" {...(variant && { variant })}>
      {(close) => <AddRunbook first={source} close={close} />}
    </DialogButton>
  );
}

function AddRunbook({ first, close }: { first: string; close: () => void }) {
  const [, navigate] = useLocation();
  const [source, setSource] = useState(first);
  const [found, setProblems] = useState<readonly RunbookProblemJson[]>([]);
  async function add(): Promise<void> {
    const { problems } = await call("CheckRunbook", { source });
    setProblems(problems);
    if (problems.length > 0) throw invalid(`the runbook has ${counted(problems.length, "problem")}`);
    navigate(`/runbooks/${(await call("AddRunbook", { source })).runbook?.name}`);
  }
  return (
    <ActionForm verb="Store it" isReady={source.trim() !== ""} act={add} close={close}>
      <Textarea
        label="Its YAML"
        className="mono-input"
        data-autofocus
        rows={14}
        resize="vertical"
        spellCheck={false}
        placeholder={"name: restart\ntarget: I@role:web\nrollout: { batch: 1 }\nsteps:\n  - sh: systemctl restart shop"}
        value={source}
        onChange={({ target }) => setSource(target.value)}
      />
      <Text size="sm" c="dimmed">
        A name that exists gets a new version. A runbook that pushes files needs muster runbook add.
      </Text>
      {found.length > 0 && (
        <pre className="sunken">
          {found.map(({ line, message }) => `Line ${line}: ${plainLine(message)}`).join("\n")}
        </pre>
      )}
    </ActionForm>
  );
}
