// The caller's side of a planned tunnel, through the library.
import { messageOf } from "@muster/base";
import type { LiveResult, Mesh, Tunnel, TunnelEnding } from "@muster/client";
import { hasReason } from "@muster/protocol";
import { type Arrival, compare, type SeededData } from "./data.ts";
import type { PlannedTunnel } from "./plan.ts";
import { FlowReader, writeFlow } from "./streams.ts";

/** What a caller saw of one tunnel. Times are by `performance.now()`. */
export interface Seen {
  readonly member: string;
  readonly askedAt: number;
  readonly endedAt: number;
  readonly tunnelId?: string | undefined;
  /** Absent if it did not open. */
  readonly ending?: TunnelEnding | undefined;
  /** Why it did not open. `isCertain` if the mesh said that nothing was started. */
  readonly refusal?: { readonly error: string; readonly isCertain: boolean } | undefined;
  readonly stdout: Arrival;
  readonly stderr: Arrival;
  /** Whether the library's stream ended as a whole one does, and did not fail. */
  readonly outputEnded: boolean;
  readonly sentEndOfInput: boolean;
  readonly resumes: number;
}

class Outputs {
  readonly stdout: FlowReader;
  readonly stderr: FlowReader;
  readonly #plan: PlannedTunnel;

  constructor(plan: PlannedTunnel) {
    this.#plan = plan;
    this.stdout = new FlowReader(plan.stdout);
    this.stderr = new FlowReader(plan.stderr);
  }

  compareWith(data: SeededData): Pick<Seen, "stdout" | "stderr"> {
    const arrivalOf = (name: "stdout" | "stderr"): Arrival => compare(data.of(this.#plan[name]), this[name].arrived);
    return { stdout: arrivalOf("stdout"), stderr: arrivalOf("stderr") };
  }
}

/** Opens a tunnel once, and sends and reads until it ends. */
export async function useTunnel(plan: PlannedTunnel, data: SeededData, open: () => Promise<Tunnel>): Promise<Seen> {
  const outputs = new Outputs(plan);
  const seen = { member: plan.members[0] ?? "", askedAt: performance.now(), sentEndOfInput: false, resumes: 0 };
  let tunnel: Tunnel;
  try {
    tunnel = await open();
  } catch (error) {
    const refusal = {
      error: messageOf(error),
      isCertain: hasReason(error, "member_away") || hasReason(error, "not_sent"),
    };
    return { ...seen, ...outputs.compareWith(data), endedAt: performance.now(), refusal, outputEnded: false };
  }
  tunnel.on("resumed", () => seen.resumes++);

  async function send(): Promise<void> {
    if (plan.kind === "terminal") await new Promise((resolve) => tunnel.once("data", resolve).once("close", resolve));
    seen.sentEndOfInput = await writeFlow(tunnel, data.of(plan.input), plan.input);
    if (seen.sentEndOfInput) tunnel.end();
  }
  const [outputEnded, , { ending, endedAt }] = await Promise.all([
    outputs.stdout.readAll(tunnel),
    outputs.stderr.readAll(tunnel.stderr),
    tunnel.ended.then((ending) => ({ ending, endedAt: performance.now() })),
    send(),
  ]);
  return { ...seen, ...outputs.compareWith(data), tunnelId: tunnel.id, ending, endedAt, outputEnded };
}

type LiveEvents = ReturnType<Mesh["tunnels"]["live"]>;

/** Follows a live command on each of its members, until they have all ended or `left` aborts. */
export async function useLive(
  plan: PlannedTunnel,
  data: SeededData,
  events: LiveEvents,
  left: AbortSignal,
  onFirstOutput: () => void,
): Promise<Seen[]> {
  const askedAt = performance.now();
  const outputs = new Map(plan.members.map((member) => [member, new Outputs(plan)]));
  const outcomes = new Map<string, Pick<Seen, "ending" | "refusal" | "endedAt">>();
  let ofTheRest: Pick<Seen, "ending" | "refusal"> = { ending: { reason: "interrupted" } };
  let hasOutput = false;
  try {
    for await (const event of events) {
      if (event.type === "output" && !hasOutput) onFirstOutput();
      hasOutput ||= event.type === "output";
      if (event.type === "output") await outputs.get(event.agent)?.[event.stream].take(event.data);
      if (event.type === "result")
        outcomes.set(event.result.agent, { ...outcomeOf(event.result, plan), endedAt: performance.now() });
    }
  } catch (cause) {
    const error = messageOf(cause);
    // Only the matching of the target can throw by itself, and that comes before any command.
    ofTheRest = left.aborted ? { ending: { reason: "caller_left", error } } : { refusal: { error, isCertain: true } };
  }
  return [...outputs].map(([member, each]) => {
    const outcome = outcomes.get(member) ?? { ...ofTheRest, endedAt: performance.now() };
    const outputEnded = outcome.ending?.reason === "finished";
    return { member, askedAt, ...outcome, ...each.compareWith(data), outputEnded, sentEndOfInput: true, resumes: 0 };
  });
}

function outcomeOf(
  { status, reason, exitCode, error = "" }: LiveResult,
  { stop }: PlannedTunnel,
): Pick<Seen, "ending" | "refusal"> {
  if (exitCode !== undefined) return { ending: { reason: "finished", exitCode } };
  if (status === "cancelled") return { ending: { reason: stop?.how ?? "closed", error } };
  if (reason === "interrupted") return { ending: { reason: "interrupted", error } };
  return { refusal: { error, isCertain: status === "unreachable" } };
}
