import type { AgentFault, PastFault } from "../fault-injector.ts";
import type { Seen } from "./calls.ts";
import type { Arrival } from "./data.ts";
import type { PlannedTunnel } from "./plan.ts";

/** What the audit log has on one tunnel. */
export interface Audited {
  readonly openings: number;
  /** The details of each CloseTunnel entry. */
  readonly closings: readonly Readonly<Record<string, string>>[];
}

/** All that is known of one tunnel, from its caller, its far end, the mesh and the faults. */
export interface TunnelEvidence extends Seen {
  readonly plan: Pick<PlannedTunnel, "number" | "kind" | "exitCode" | "stop">;
  /** The member, or its gateway. */
  readonly agent: string;
  readonly starts: number;
  readonly input: Arrival;
  readonly sawEndOfInput: boolean;
  readonly stoppedAt?: number | undefined;
  /** Those of its agent, of its caller's link and of the servers on its way, at any time. */
  readonly faults: readonly PastFault[];
  /** Absent if neither end learned its id. */
  readonly audit?: Audited | undefined;
  readonly recording?: (Arrival & { readonly isIncomplete: boolean }) | undefined;
}

export interface Patience {
  /** The mesh's --tunnel-resume. */
  readonly resumeMs: number;
  /** How long after a fault is undone the links may still be down, while their ends wait to dial again. */
  readonly recoveryMs: number;
}

/** What is still there once every caller has gone, and the mesh has had time to give up on them. */
export interface Leftovers {
  readonly processes: readonly number[];
  readonly connections: number;
  readonly listed: readonly string[];
  /** The numbers of the tunnels whose callers heard of no end. */
  readonly waiting: readonly number[];
}

const killingFaults: readonly AgentFault[] = ["kill", "silence and kill", "restore folder"];

const isWhole = ({ bytes, plannedBytes }: Arrival): boolean => bytes === plannedBytes;
export const hasFinished = ({ ending }: TunnelEvidence): boolean => ending?.reason === "finished";
/** The mesh does not know that a tunnel finished if a link broke just as the caller was told. */
export const isAuditedAsFinished = ({ audit }: TunnelEvidence): boolean => audit?.closings[0]?.ended === "finished";

function agentMet(
  { faults, agent, askedAt, endedAt }: TunnelEvidence,
  kinds: readonly AgentFault[],
  lateMs = 0,
): boolean {
  return faults.some(
    ({ victim, fault, from, to }) =>
      victim === agent && kinds.includes(fault) && from <= endedAt + lateMs && to >= askedAt,
  );
}

/** The longest stretch of a tunnel's life for which faults, and the recovery from each, left no gap. */
export function longestOutageMs({ faults, askedAt, endedAt }: TunnelEvidence, recoveryMs: number): number {
  let [longestMs, start, end] = [0, askedAt, askedAt];
  for (const { fault, from, to } of faults.toSorted((a, b) => a.from - b.from)) {
    if (fault === "read-only journal") continue;
    if (from > end) start = from;
    end = Math.max(end, to + recoveryMs);
    longestMs = Math.max(longestMs, Math.min(end, endedAt) - start);
  }
  return longestMs;
}

/** Why a tunnel did not finish, or nothing if the run did nothing that would explain it. */
export function causeOf(tunnel: TunnelEvidence, { resumeMs, recoveryMs }: Patience): string | undefined {
  const { plan, ending, stoppedAt = Number.POSITIVE_INFINITY, endedAt } = tunnel;
  if (plan.stop && ending?.reason === plan.stop.how && stoppedAt <= endedAt) return "it was stopped on purpose";
  if (ending?.reason !== "interrupted" && ending?.reason !== "link_lost") return undefined;
  if (agentMet(tunnel, [...killingFaults, "term"])) return "its agent was killed or stopped";
  const outageMs = longestOutageMs(tunnel, recoveryMs);
  if (plan.kind === "live") return outageMs > 0 ? "a live command lost its link" : undefined;
  return outageMs >= resumeMs ? "an outage was longer than the resume time" : undefined;
}

export const sawFalseEnd = ({ sawEndOfInput, sentEndOfInput, input }: TunnelEvidence): boolean =>
  sawEndOfInput && !(sentEndOfInput && isWhole(input));

const promises = {
  "what arrived is a prefix of what was sent": ({ input, stdout, stderr }) =>
    [input, stdout, stderr].every(({ wrongAt }) => wrongAt === undefined),
  "a tunnel that finished carried everything": (tunnel) =>
    !hasFinished(tunnel) || ([tunnel.input, tunnel.stdout, tunnel.stderr].every(isWhole) && tunnel.outputEnded),
  "a tunnel that finished has its process's exit code": (tunnel) =>
    !hasFinished(tunnel) ||
    tunnel.ending?.exitCode === (tunnel.plan.kind === "port" ? undefined : tunnel.plan.exitCode),
  "half an output does not pass for the whole": ({ outputEnded, stdout, ending }) =>
    !outputEnded || isWhole(stdout) || ending?.reason === "caller_left",
  "nothing starts twice": ({ starts }) => starts <= 1,
  "nothing starts if the mesh says so": ({ starts, refusal }) => !refusal?.isCertain || starts === 0,
  // The kernel closes a killed agent's connections in the ordinary way.
  "input ends only when the caller ends it": (tunnel, { resumeMs, recoveryMs }) =>
    !sawFalseEnd(tunnel) ||
    (tunnel.plan.kind === "port" &&
      tunnel.member === tunnel.agent &&
      agentMet(tunnel, killingFaults, resumeMs + recoveryMs)),
  "an early end has a cause": (tunnel, patience) =>
    !tunnel.ending || hasFinished(tunnel) || causeOf(tunnel, patience) !== undefined,
  "an early end says why": (tunnel) => hasFinished(tunnel) || Boolean((tunnel.ending ?? tunnel.refusal)?.error),
  "the audit log has one opening and one closing": ({ audit }) => !audit || isPaired(audit),
  "the audit log counts the bytes of a tunnel that finished": (tunnel) => {
    const { bytesIn, bytesOut } = tunnel.audit?.closings[0] ?? {};
    const { input, stdout, stderr } = tunnel;
    return (
      !isAuditedAsFinished(tunnel) ||
      (Number(bytesIn) === input.plannedBytes && Number(bytesOut) === stdout.plannedBytes + stderr.plannedBytes)
    );
  },
  "the audit log knows that a tunnel finished, unless a link broke": (tunnel, { recoveryMs }) =>
    !hasFinished(tunnel) ||
    isAuditedAsFinished(tunnel) ||
    longestOutageMs({ ...tunnel, askedAt: tunnel.endedAt - recoveryMs, endedAt: tunnel.endedAt + recoveryMs }, 1) > 0,
  "a recording is the output, unless it is marked incomplete": (tunnel) => {
    const { recording } = tunnel;
    if (!recording || recording.isIncomplete) return true;
    return recording.wrongAt === undefined && (isWhole(recording) || !isAuditedAsFinished(tunnel));
  },
} satisfies Record<string, (tunnel: TunnelEvidence, patience: Patience) => boolean>;

export type TunnelPromise = keyof typeof promises;
export const tunnelPromises = Object.keys(promises) as TunnelPromise[];

export function brokenTunnelPromises(tunnel: TunnelEvidence, patience: Patience): TunnelPromise[] {
  return tunnelPromises.filter((name) => !promises[name](tunnel, patience));
}

export function tunnelViolations(tunnel: TunnelEvidence, patience: Patience): string[] {
  const { plan, faults, askedAt, endedAt, stoppedAt, ...rest } = tunnel;
  const secondsOf = (at: number): string => ((at - askedAt) / 1000).toFixed(1);
  const near = faults
    .filter(({ from, to }) => from <= endedAt + patience.recoveryMs && to >= askedAt - patience.recoveryMs)
    .map(({ fault, victim, from, to }) => `${fault} ${victim} from ${secondsOf(from)} to ${secondsOf(to)} s`);
  const times = { ended: secondsOf(endedAt), stopped: stoppedAt && secondsOf(stoppedAt), faults: near };
  return brokenTunnelPromises(tunnel, patience).map(
    (name) => `tunnel ${plan.number} (${plan.kind}) broke "${name}": ${JSON.stringify({ ...rest, ...times })}`,
  );
}

function isPaired({ openings, closings }: Audited): boolean {
  return openings === 1 && closings.length === 1;
}

/** For the tunnels that the mesh registered, and whose ids reached neither end. */
export function auditViolations(audit: ReadonlyMap<string, Audited>): string[] {
  return [...audit]
    .filter(([, entries]) => !isPaired(entries))
    .map(
      ([id, { openings, closings }]) =>
        `the audit log opens ${id} ${openings} times, and closes it ${closings.length} times`,
    );
}

export function leftoverViolations({ processes, connections, listed, waiting }: Leftovers): string[] {
  return [
    waiting.length > 0 && `the callers of these tunnels still wait: ${waiting.join(", ")}`,
    processes.length > 0 && `these processes of tunnels still run: ${processes.join(", ")}`,
    connections > 0 && `${connections} connections to ports are still open`,
    listed.length > 0 && `these tunnels are still listed: ${listed.join(", ")}`,
  ].filter((violation) => violation !== false);
}
