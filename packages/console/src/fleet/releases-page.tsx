import { Button, Group, Text } from "@mantine/core";
import { formatBytes } from "@muster/base";
import { compareVersions, howToAddOwn, type ReleaseJson, upgradeFunction } from "@muster/protocol";
import { Link } from "wouter";
import { call } from "../api/http.ts";
import { useIdentity } from "../api/identity.ts";
import { useRpc } from "../api/queries.ts";
import { ActionForm, DialogButton } from "../components/action-dialog.tsx";
import { Page, Panel } from "../components/page.tsx";
import { Caution, Loaded, sentenceOf } from "../components/states.tsx";
import { Table } from "../components/table.tsx";
import { counted } from "../components/text.tsx";
import { hrefOf } from "../components/url-state.ts";

export function ReleasesPage() {
  const { mayRun, mayCall } = useIdentity();
  const query = useRpc("ListReleases", {}, { everyMs: 10_000 });
  const members = useRpc("ListMembers", { pageSize: 1 }, { everyMs: 3000 }).data;
  const agents = new Map(Object.entries(members?.agentsByVersion ?? {}));
  return (
    <Page
      title="Releases"
      summary="The versions that agents run, and those that the mesh can install. To add one, use muster release add."
      actions={
        mayRun &&
        mayCall(upgradeFunction) && (
          <Button component={Link} href={hrefOf("/run", { target: "*", function: upgradeFunction })}>
            Upgrade agents
          </Button>
        )
      }
    >
      <Loaded query={query}>
        {({ releases, ownVersion, ownProblem }) => {
          const versions = new Set([ownVersion, ...releases.map(({ version }) => version), ...agents.keys()]);
          const archivesOf = (wanted: string) => releases.filter(({ version }) => version === wanted);
          return (
            <>
              {ownProblem && archivesOf(ownVersion).length === 0 && (
                <Caution>{sentenceOf(howToAddOwn(ownProblem))}</Caution>
              )}
              <Panel flush>
                <Table label="Releases" headings={["Version", "Agents", "Archives", ""]}>
                  {[...versions]
                    .sort((a, b) => compareVersions(b, a))
                    .map((version) => (
                      <Row
                        key={version}
                        version={version}
                        isOwn={version === ownVersion}
                        agents={agents.get(version) ?? 0}
                        archives={archivesOf(version)}
                      />
                    ))}
                </Table>
              </Panel>
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

interface RowProps {
  readonly version: string;
  readonly isOwn: boolean;
  readonly agents: number;
  readonly archives: readonly ReleaseJson[];
}

function Row({ version, isOwn, agents, archives }: RowProps) {
  const { mayAdminister } = useIdentity();
  const none = <span className="dimmed">none</span>;
  return (
    <tr>
      <td>
        <b>{version}</b> {isOwn && <span className="dimmed">the mesh's own</span>}
      </td>
      <td>
        {agents === 0 ? (
          none
        ) : (
          <Link href={hrefOf("/fleet", { target: `G@muster_version:${version}` })} className="row-link">
            {counted(agents, "agent")}
          </Link>
        )}
      </td>
      <td>{archives.map(({ arch, size }) => `${arch} (${formatBytes(Number(size))})`).join(", ") || none}</td>
      <td>
        {mayAdminister && archives.some(({ own }) => !own) && (
          <Group justify="flex-end">
            <DialogButton label="Remove" size="xs" title={`Remove the release ${version}?`}>
              {(close) => (
                <ActionForm verb="Remove" isDangerous act={() => call("RemoveRelease", { version })} close={close}>
                  <Text size="sm">
                    Agents that run it go on. No agent can be changed to it until it is added again.
                  </Text>
                </ActionForm>
              )}
            </DialogButton>
          </Group>
        )}
      </td>
    </tr>
  );
}
