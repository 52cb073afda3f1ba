import {
  reasonOfEnd,
  type TunnelEnd,
  type TunnelFunction,
  type Tunnel as TunnelMessage,
  type TunnelReason,
  toMs,
  wordOfEnum,
} from "@muster/protocol";
import { compact, toIsoTime } from "../fields.ts";

/** How a tunnel ended. */
export interface TunnelEnding {
  /** `finished` if the process exited, or both sides of the connection closed. */
  readonly reason: TunnelReason;
  /** With `finished`, for a process. 128 + N stands for signal N. */
  readonly exitCode?: number;
  /** With any other reason: why, in a sentence. */
  readonly error?: string;
}

/** A tunnel, as the mesh lists it. */
export interface TunnelInfo {
  readonly id: string;
  readonly function: TunnelFunction;
  readonly member: string;
  readonly user?: string;
  /** The start of the command line, or HOST:PORT. Absent for a login shell. */
  readonly destination?: string;
  /** "token NAME" or "person NAME". */
  readonly who: string;
  readonly address: string;
  /** `detached` while it waits to be resumed. */
  readonly state: "open" | "detached" | "closed";
  /** RFC 3339. */
  readonly openedAt: string;
  readonly durationMs: number;
  /** To the member, and from it. */
  readonly bytesIn: number;
  readonly bytesOut: number;
  readonly recording?: "complete" | "incomplete";
  readonly ended?: TunnelEnding;
}

export function toEnding(end: TunnelEnd): TunnelEnding {
  return compact({ reason: reasonOfEnd(end), exitCode: end.exitCode, error: end.error || undefined });
}

export function toTunnelInfo(tunnel: TunnelMessage): TunnelInfo {
  const { id, member, who, address, bytesIn, bytesOut } = tunnel;
  return compact<TunnelInfo>({
    id,
    function: tunnel.function as TunnelFunction,
    member,
    user: tunnel.user || undefined,
    destination: tunnel.destination || undefined,
    who,
    address,
    state: wordOfEnum("TUNNEL_STATE", tunnel.state),
    openedAt: toIsoTime(tunnel.openedAt) ?? "",
    durationMs: toMs(tunnel.duration) ?? 0,
    bytesIn,
    bytesOut,
    recording: tunnel.recorded ? (tunnel.recordingIncomplete ? "incomplete" : "complete") : undefined,
    ended: tunnel.end ? toEnding(tunnel.end) : undefined,
  });
}
