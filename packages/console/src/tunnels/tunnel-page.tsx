import { formatBytes } from "@muster/base";
import type { TunnelJson } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { Film } from "lucide-react";
import { useRpc } from "../api/queries.ts";
import { Details, Page, Panel } from "../components/page.tsx";
import { Caution, Empty, Loaded, sentenceOf } from "../components/states.tsx";
import { durationText, Time } from "../components/text.tsx";
import { CloseTunnelButton } from "./close-button.tsx";
import { ReplayPanel } from "./replay-panel.tsx";
import { isOrdinaryEnd, kindOf, TunnelStatus } from "./tunnel-text.tsx";

const isClosed = (tunnel: TunnelJson | undefined): boolean => tunnel?.state === "TUNNEL_STATE_CLOSED";

/** One tunnel, and the replay of its recording. */
export function TunnelPage({ id }: { id: string }) {
  const query = useRpc("GetTunnel", { tunnelId: id }, { everyMs: (data) => !isClosed(data?.tunnel) && 3000 });
  const tunnel = query.data?.tunnel;
  return (
    <Page
      title={tunnel ? `A ${kindOf(tunnel)} on ${plainLine(tunnel.member)}` : "Tunnel"}
      back={{ href: "/tunnels", label: "Tunnels" }}
      badge={tunnel && <TunnelStatus tunnel={tunnel} />}
      actions={tunnel && !isClosed(tunnel) && <CloseTunnelButton tunnel={tunnel} />}
    >
      <Loaded query={query}>{() => tunnel && <About tunnel={tunnel} />}</Loaded>
    </Page>
  );
}

function About({ tunnel }: { tunnel: TunnelJson }) {
  const { id, who, address, user, destination, openedAt, duration, bytesIn, bytesOut, end } = tunnel;
  return (
    <>
      {tunnel.recordingIncomplete && <Caution>Some of the output is missing from this recording.</Caution>}
      {tunnel.recorded ? (
        <ReplayPanel tunnelId={id} isOpen={!isClosed(tunnel)} />
      ) : (
        <Panel flush>
          <Empty icon={Film} title="This tunnel has no recording" text="Commands and ports are never recorded." />
        </Panel>
      )}
      <Panel title="Details">
        <Details
          items={{
            Id: <code>{id}</code>,
            Who: plainLine(who),
            From: plainLine(address.replace(/:\d+$/, "")),
            User: plainLine(user),
            Destination: destination && <code>{plainLine(destination)}</code>,
            Opened: <Time value={openedAt} />,
            [isClosed(tunnel) ? "Lasted" : "Age"]: durationText(duration),
            Bytes: `${formatBytes(Number(bytesIn))} in, ${formatBytes(Number(bytesOut))} out`,
            "Why it ended": end && !isOrdinaryEnd(end) && sentenceOf(end.error),
          }}
        />
      </Panel>
    </>
  );
}
