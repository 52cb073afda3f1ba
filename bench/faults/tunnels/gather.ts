import type { Mesh } from "@muster/client";
import { hasCode } from "@muster/protocol";
import { readAsciicast } from "@muster/tunnel";
import { retryWhileUnavailable } from "../../retry.ts";
import type { PastFault } from "../fault-injector.ts";
import type { FaultTestbed } from "../testbed.ts";
import type { Audited, TunnelEvidence } from "./check.ts";
import { compare, type SeededData } from "./data.ts";
import type { TunnelWorkload } from "./workload.ts";

/** The servers without which no tunnel can be resumed. */
const serversOnTheWay = ["publisher", "context", "redis"];

export const callerName = (index: number): string => `caller-${index}`;

/** The audit log's entries, by the id of their tunnel. */
export async function readTunnelAudit(client: Mesh): Promise<Map<string, Audited>> {
  const byId = new Map<string, Audited>();
  for await (const { action, details } of client.audit()) {
    if (details.tunnel === undefined) continue;
    const { openings, closings } = byId.get(details.tunnel) ?? { openings: 0, closings: [] };
    byId.set(details.tunnel, {
      openings: openings + (action === "OpenTunnel" ? 1 : 0),
      closings: action === "CloseTunnel" ? [...closings, details] : closings,
    });
  }
  return byId;
}

export async function gatherTunnelEvidence(
  { mesh, agentOf }: FaultTestbed,
  workload: TunnelWorkload,
  { data, audit, history }: { data: SeededData; audit: ReadonlyMap<string, Audited>; history: readonly PastFault[] },
): Promise<TunnelEvidence[]> {
  const evidence: TunnelEvidence[] = [];
  for (const { plan, seen } of workload.ended) {
    const { input, tunnelId: farId, ...far } = workload.farEndOf(plan, seen.member);
    const tunnelId = seen.tunnelId ?? farId;
    const agent = agentOf(seen.member);
    const victims = [agent, callerName(plan.caller), ...serversOnTheWay];
    const isRecorded = plan.kind === "terminal" && seen.tunnelId !== undefined;
    const recording = isRecorded
      ? await retryWhileUnavailable(() => readRecording(mesh.client, tunnelId ?? ""))
      : undefined;
    evidence.push({
      ...seen,
      ...far,
      plan,
      agent,
      tunnelId,
      input: compare(data.of(plan.input), input),
      stoppedAt: workload.stoppedAt.get(plan.number),
      faults: history.filter(({ victim }) => victims.includes(victim)),
      audit: tunnelId === undefined ? undefined : (audit.get(tunnelId) ?? { openings: 0, closings: [] }),
      recording: recording && {
        ...compare(data.of(plan.stdout), recording.output),
        isIncomplete: recording.isIncomplete,
      },
    });
  }
  return evidence;
}

async function readRecording({ tunnels }: Mesh, tunnelId: string): Promise<{ output: Buffer; isIncomplete: boolean }> {
  let output = "";
  try {
    for await (const event of readAsciicast(tunnels.recording(tunnelId), 0))
      if ("output" in event) output += event.output;
  } catch (error) {
    // Nothing of it was stored, which is for check.ts to judge.
    if (!hasCode(error, "NOT_FOUND")) throw error;
  }
  return { output: Buffer.from(output), isIncomplete: (await tunnels.get(tunnelId)).recording === "incomplete" };
}
