import { setMaxListeners } from "node:events";
import { addAbortSignal, PassThrough } from "node:stream";
import { messageOf } from "@muster/base";
import { formatDuration, hasCode, hasReason, type TunnelReason, tunnelWindows } from "@muster/protocol";
import pLimit from "p-limit";
import type { Result } from "../job-events.ts";
import type { Tunnel } from "./tunnel.ts";
import type { TunnelEnding } from "./tunnel-info.ts";

/** How a live command ended on one member, in the words of a job's result. */
export type LiveResult = Pick<Result, "agent" | "status" | "reason" | "exitCode" | "error">;

export type LiveEvent =
  | { readonly type: "output"; readonly agent: string; readonly stream: "stdout" | "stderr"; readonly data: Buffer }
  | { readonly type: "result"; readonly result: LiveResult };

export interface LiveRun {
  readonly members: readonly string[];
  readonly timeoutMs: number | undefined;
  readonly signal: AbortSignal | undefined;
  open(member: string, windowBytes: number, signal: AbortSignal): Promise<Tunnel>;
}

type Verdict = Omit<LiveResult, "agent">;

/** Each opening costs a publisher a handshake. */
const maxOpening = 64;
/** The members share this, so that a stalled reader of many costs little more than one of a few. */
const allWindowsBytes = 8 * 1024 * 1024;

/** Runs a command on each member, and interleaves what they write. Leaving the loop stops them all. */
export async function* runLive({ members, timeoutMs, signal, open }: LiveRun): AsyncGenerator<LiveEvent> {
  const events = new PassThrough({ objectMode: true });
  const left = new AbortController();
  const opening = pLimit(maxOpening);
  const share = Math.floor(allWindowsBytes / members.length);
  const windowBytes = Math.min(Math.max(share, tunnelWindows.smallestBytes), tunnelWindows.bulkBytes);
  const emit = (event: LiveEvent): Promise<unknown> => new Promise((taken) => events.write(event, taken));
  setMaxListeners(0, left.signal);

  async function follow(agent: string): Promise<Verdict> {
    const tunnel = (await opening(() => open(agent, windowBytes, left.signal))).end();
    let isLate = false;
    const giveUp = (): void => {
      isLate = true;
      tunnel.destroy();
    };
    const timer = timeoutMs === undefined ? undefined : setTimeout(giveUp, timeoutMs);
    left.signal.addEventListener("abort", () => tunnel.destroy());
    if (left.signal.aborted) tunnel.destroy();
    const pass = async (stream: "stdout" | "stderr"): Promise<void> => {
      const source = stream === "stdout" ? tunnel : tunnel.stderr;
      for await (const data of source) await emit({ type: "output", agent, stream, data });
    };
    const passed = Promise.allSettled([pass("stdout"), pass("stderr")]);
    const ending = await tunnel.ended;
    clearTimeout(timer);
    await passed;
    if (!isLate || ending.reason === "finished") return verdictOf(ending);
    return { status: "timed_out", reason: "timeout", error: `it ran for more than ${formatDuration(timeoutMs ?? 0)}` };
  }

  const followed = members.map(async (agent) => {
    await emit({ type: "result", result: { agent, ...(await follow(agent).catch(refusalOf)) } });
  });
  void Promise.all(followed).then(() => events.end());
  try {
    yield* signal ? addAbortSignal(signal, events) : events;
  } catch (error) {
    throw signal?.aborted ? signal.reason : error;
  } finally {
    left.abort();
  }
}

const stoppedByMesh: readonly TunnelReason[] = ["closed", "idle", "revoked", "caller_left"];

function verdictOf({ reason, exitCode, error }: TunnelEnding): Verdict {
  if (reason === "finished")
    return exitCode ? { status: "failed", reason: "exit_code", exitCode } : { status: "succeeded", exitCode };
  return stoppedByMesh.includes(reason)
    ? { status: "cancelled", reason: "cancelled", error }
    : { status: "failed", reason: "interrupted", error };
}

function refusalOf(cause: unknown): Verdict {
  const error = messageOf(cause);
  if (hasReason(cause, "member_away") || hasReason(cause, "not_sent"))
    return { status: "unreachable", reason: "member_away", error };
  if (hasReason(cause, "agent_too_old")) return { status: "failed", reason: "agent_too_old", error };
  if (hasCode(cause, "PERMISSION_DENIED")) return { status: "failed", reason: "not_allowed", error };
  // The link may have broken just after the command had started.
  return { status: "failed", reason: hasCode(cause, "UNAVAILABLE") ? "interrupted" : "cannot_start", error };
}
