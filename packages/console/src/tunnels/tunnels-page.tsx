import { Button } from "@mantine/core";
import { formatBytes } from "@muster/base";
import type { TunnelJson } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { Cable, Film, Play } from "lucide-react";
import { Link } from "wouter";
import { useIdentity } from "../api/identity.ts";
import { read, useEveryPage, usePages } from "../api/queries.ts";
import { Page, Panel } from "../components/page.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { More, Table } from "../components/table.tsx";
import { durationText, Time } from "../components/text.tsx";
import { TextFilter, useFilters } from "../logs/filters.tsx";
import { CloseTunnelButton } from "./close-button.tsx";
import { kindOf, TunnelStatus } from "./tunnel-text.tsx";

export function TunnelsPage() {
  const { mayAdminister } = useIdentity();
  const { member } = useFilters();
  return (
    <Page
      title="Tunnels"
      summary={`The shells, commands and ports that ${mayAdminister ? "anyone has" : "you have"} opened on members.`}
      actions={<TextFilter name="member" label="Member" />}
    >
      <OpenTunnels member={member} />
      <RecordedShells member={member} />
    </Page>
  );
}

const exactId = "A member's id must match exactly.";

/** One forwarded port can have thousands of connections. The filter finds any member's. */
const maxRows = 500;

function OpenTunnels({ member }: { member: string | undefined }) {
  const query = useEveryPage("ListTunnels", { member }, ({ tunnels }) => tunnels, { everyMs: 2000 });
  const headings = ["Member", "Kind", "Destination", "Who", "User", "State", "Age", "In", "Out", ""];
  const hidden = (query.data?.length ?? 0) - maxRows;
  return (
    <Panel flush title="Open" actions={hidden > 0 && <span className="dimmed">{hidden} older ones are not shown</span>}>
      <Loaded query={query}>
        {(tunnels) =>
          tunnels.length === 0 ? (
            <Empty
              icon={Cable}
              title="No tunnel is open"
              text={member ? exactId : "Open a shell on a member's page."}
            />
          ) : (
            <Table label="Open tunnels" headings={headings}>
              {tunnels.slice(0, maxRows).map((tunnel) => (
                <tr key={tunnel.id}>
                  <MemberCell tunnel={tunnel} />
                  <td>{kindOf(tunnel)}</td>
                  <SharedCells tunnel={tunnel} />
                  <td title={tunnel.openedAt}>{durationText(tunnel.duration)}</td>
                  <td>{formatBytes(Number(tunnel.bytesIn))}</td>
                  <td>{formatBytes(Number(tunnel.bytesOut))}</td>
                  <td className="end">
                    <CloseTunnelButton tunnel={tunnel} size="xs" />
                  </td>
                </tr>
              ))}
            </Table>
          )
        }
      </Loaded>
    </Panel>
  );
}

function RecordedShells({ member }: { member: string | undefined }) {
  const request = { member, recorded: true, pageSize: 50 };
  const pages = usePages(
    ["ListTunnels", request],
    async (pageToken, signal) => {
      const { tunnels, nextPageToken } = await read("ListTunnels", { ...request, pageToken }, signal);
      return { items: tunnels, next: nextPageToken };
    },
    () => 5000,
  );
  const headings = ["Member", "Command", "Who", "User", "State", "Opened", "Lasted", "Output", ""];
  return (
    <Panel flush title="Recorded shells">
      <Loaded query={pages}>
        {(tunnels) =>
          tunnels.length === 0 ? (
            <Empty
              icon={Film}
              title="No shell has a recording"
              text={member ? exactId : "A shell is listed for as long as the mesh keeps its recording."}
            />
          ) : (
            <Table label="Recorded shells" headings={headings}>
              {tunnels.map((tunnel) => (
                <tr key={tunnel.id}>
                  <MemberCell tunnel={tunnel} />
                  <SharedCells tunnel={tunnel} />
                  <td>
                    <Time value={tunnel.openedAt} />
                  </td>
                  <td>{durationText(tunnel.duration)}</td>
                  <td>
                    {formatBytes(Number(tunnel.bytesOut))}
                    {tunnel.recordingIncomplete && <span className="dimmed">, with gaps</span>}
                  </td>
                  <td className="end">
                    <Button
                      component={Link}
                      href={`/tunnels/${tunnel.id}`}
                      variant="default"
                      size="xs"
                      leftSection={<Play size={13} />}
                    >
                      Replay
                    </Button>
                  </td>
                </tr>
              ))}
            </Table>
          )
        }
      </Loaded>
      <More pages={pages} />
    </Panel>
  );
}

function MemberCell({ tunnel: { member } }: { tunnel: TunnelJson }) {
  return (
    <th scope="row">
      <Link href={`/members/${encodeURIComponent(member)}`} className="row-link">
        {plainLine(member)}
      </Link>
    </th>
  );
}

/** Where it leads, who opened it, as which user, and where it stands. */
function SharedCells({ tunnel }: { tunnel: TunnelJson }) {
  const destination = plainLine(tunnel.destination);
  return (
    <>
      <td className="narrow" title={destination}>
        {destination ? <code>{destination}</code> : <span className="dimmed">login shell</span>}
      </td>
      <td title={`From ${plainLine(tunnel.address)}`}>{plainLine(tunnel.who)}</td>
      <td>{plainLine(tunnel.user) || <span className="dimmed">default</span>}</td>
      <td>
        <TunnelStatus tunnel={tunnel} />
      </td>
    </>
  );
}
