import { reasonOfEnd, type TunnelEndJson, type TunnelJson } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { labelOf, Status } from "../components/status.tsx";

/** "shell", "command" or "port". */
export const kindOf = (tunnel: TunnelJson): string => plainLine(tunnel.function.replace(/^tunnel\./, ""));

/** Whether someone meant it to end, or it ended by itself. */
export const isOrdinaryEnd = (end: TunnelEndJson): boolean => ["finished", "caller_left"].includes(reasonOfEnd(end));

export function EndStatus({ end }: { end: TunnelEndJson }) {
  const reason = reasonOfEnd(end);
  if (reason === "finished") {
    const label = end.exitCode === undefined ? "finished" : `exit ${end.exitCode}`;
    return <Status status={end.exitCode ? "failed" : "succeeded"} label={label} />;
  }
  if (reason === "caller_left" || reason === "closed") return <Status status="cancelled" label="closed" />;
  return <Status status={reason === "idle" ? "timed_out" : "lost"} label={labelOf(reason)} />;
}

export function TunnelStatus({ tunnel: { state, end } }: { tunnel: TunnelJson }) {
  if (end) return <EndStatus end={end} />;
  if (state === "TUNNEL_STATE_CLOSED") return <Status status="cancelled" label="closed" />;
  return state === "TUNNEL_STATE_DETACHED" ? (
    <Status status="awaiting" label="detached" />
  ) : (
    <Status status="running" label="open" />
  );
}
