import { excerpt, messageOf, Notifier, sleep, untilAborted } from "@muster/base";
import {
  type ErrorCode,
  formatDuration,
  fromMs,
  hasCode,
  limits,
  MusterError,
  type OpenTunnelResponseInit,
  reasonOfEnd,
  type ServeTunnelRequest,
  type ServeTunnelResponseInit,
  type Tunnel,
  type TunnelClaim,
  type TunnelEnd,
  type TunnelFrame,
  type TunnelInvitation,
  type TunnelOrderInit,
  type TunnelPolicy,
  type TunnelReason,
  type TunnelReportInit,
  toMs,
  tunnelEnd,
} from "@muster/protocol";
import type { BidiCall, Logger } from "@muster/runtime";
import type { Stub } from "@muster/transport";
import type { CallerLink } from "./caller-link.ts";
import { Flow } from "./flow.ts";
import { Recorder } from "./recorder.ts";

/** How long an invited agent has to call. A resume is tried again, so it need not wait as long. */
const agentTimeoutMs = { start: 15_000, resume: 5000 };
const recheckCallerMs = 2000;

/** The status of a call whose tunnel ended for this reason before it had opened. */
const refusalCodes: Partial<Record<TunnelReason, ErrorCode>> = {
  not_allowed: "PERMISSION_DENIED",
  link_lost: "UNAVAILABLE",
};

/** An agent's call of ServeTunnel, after its first message. */
export interface AgentLink {
  readonly requests: AsyncIterable<ServeTunnelRequest>;
  send(response: ServeTunnelResponseInit): void;
  write(response: ServeTunnelResponseInit): Promise<void>;
}

export interface HomeOptions {
  readonly claim: TunnelClaim & { readonly tunnel: Tunnel; readonly policy: TunnelPolicy };
  readonly call: BidiCall<OpenTunnelResponseInit>;
  readonly caller: CallerLink;
  /** It has a spec if the tunnel is to start, and none if it is to resume. */
  readonly order: TunnelOrderInit;
  readonly resumeKey?: string;
  readonly recordings: Stub<"RecordingService">;
  readonly log: Logger;
  invite(invitation: TunnelInvitation): Promise<void>;
  isCallerValid(): Promise<boolean>;
}

/**
 * A tunnel at the publisher that has its caller, for one call of OpenTunnel. It passes frames between the caller and
 * the agent, and counts and records them. If a link of a resumable tunnel breaks, it stays until another home takes
 * over or the time is up.
 */
export class Home {
  readonly id: string;
  readonly epoch: number;
  readonly agentUid: string;
  readonly #options: HomeOptions;
  readonly #input: Flow;
  readonly #output: Flow;
  readonly #recorder: Recorder | undefined;
  readonly #over = new AbortController();
  readonly #agentCalled = new Notifier();
  #agent: AgentLink | undefined;
  #isOpen = false;
  /** What the agent has said, once the caller has been told. */
  #memberEnd: TunnelEnd | undefined;
  /** Stays unset if the tunnel is left for another home. */
  #end: TunnelEnd | undefined;

  constructor(options: HomeOptions) {
    const { tunnel, epoch, agentUid } = options.claim;
    [this.id, this.epoch, this.agentUid, this.#options] = [tunnel.id, epoch, agentUid, options];
    this.#recorder = tunnel.recorded ? this.#newRecorder() : undefined;
    const limit = (ack: number): number => this.#recorder?.releasable(ack) ?? ack;
    this.#input = new Flow(tunnel.bytesIn, (ack) => void options.caller.write({ ack }).catch(() => {}));
    this.#output = new Flow(tunnel.bytesOut, (ack) => this.#agent?.send({ frame: { ack } }), limit);
  }

  /** Where it stands. Only the last report, which `run` returns, has the end. */
  get report(): TunnelReportInit {
    return {
      tunnelId: this.id,
      epoch: this.epoch,
      attached: !this.#options.call.signal.aborted && (this.#isOpen || this.epoch === 1),
      bytesIn: this.#input.bytes,
      bytesOut: this.#output.bytes,
      recordingIncomplete: this.#recorder?.isIncomplete ?? false,
    };
  }

  /** Returns once this home has no more to do with the tunnel. It never throws. */
  async run(): Promise<TunnelReportInit> {
    void this.#outliveCaller().catch(() => {});
    void this.#serveAgent().catch((error: unknown) => this.#agentLost(error));
    await untilAborted(this.#over.signal);
    await this.#recorder?.close(this.#end === undefined);
    return { ...this.report, attached: false, end: this.#end };
  }

  /** After `run`: gives the caller the last frame, or throws the status that its call is to end with. */
  async tellCaller(): Promise<void> {
    const { caller, order } = this.#options;
    const end = this.#end;
    if (end === undefined) throw new MusterError("UNAVAILABLE", "this publisher has let go of the tunnel");
    if (order.spec && !this.#isOpen) {
      const code = refusalCodes[reasonOfEnd(end)] ?? "FAILED_PRECONDITION";
      // An agent that never called back cannot have started anything.
      throw new MusterError(code, end.error, {
        reason: code === "UNAVAILABLE" && !this.#agent ? "member_away" : undefined,
      });
    }
    if (this.#memberEnd === undefined) await caller.write({ end });
  }

  /** Takes the agent's call, and returns when that is to end. */
  async takeAgent(agent: AgentLink): Promise<void> {
    if (this.#agent || this.#over.signal.aborted) throw new MusterError("NOT_FOUND", "the invitation is out of date");
    this.#agent = agent;
    this.#agentCalled.notify();
    await untilAborted(this.#over.signal);
  }

  /** Ends the tunnel, and has the agent stop whatever still runs. */
  end(end: TunnelEnd): void {
    if (this.#over.signal.aborted) return;
    this.#end = end;
    this.#agent?.send({ frame: { close: true } });
    this.#over.abort();
  }

  /** Leaves the tunnel to another home, or ends it if it cannot be resumed. */
  release(why: string): void {
    if (this.#isResumable) this.#over.abort();
    else this.end(tunnelEnd("link_lost", why));
  }

  /** A caller that has not heard the tunnel's id cannot resume it. */
  get #isResumable(): boolean {
    return this.#options.claim.policy.resumeMs > 0 && (this.#isOpen || !this.#options.order.spec);
  }

  async #serveAgent(): Promise<void> {
    const { claim, order, call, invite, resumeKey } = this.#options;
    const { tunnel, policy } = claim;
    const { signal } = this.#over;
    if (order.spec) await this.#beginRecording();
    signal.throwIfAborted();
    await invite({ tunnelId: this.id, epoch: this.epoch, interactive: tunnel.function === "tunnel.shell" });
    await this.#agentCalled.wait(signal, agentTimeoutMs[order.spec ? "start" : "resume"]);
    const agent = this.#agent;
    if (agent === undefined) throw new MusterError("UNAVAILABLE", `the agent of ${tunnel.member} did not answer`);

    agent.send({ order });
    for await (const { opened, frame } of agent.requests) {
      signal.throwIfAborted();
      if (opened && !this.#isOpen) {
        this.#isOpen = true;
        const { recorded } = tunnel;
        call.send({ opened: { tunnelId: this.id, resumeKey, resumeWithin: fromMs(policy.resumeMs), recorded } });
        if (order.spec) this.#recorder?.opened();
        void this.#serveCaller(agent);
      } else if (frame?.end) {
        this.#output.reached(frame.offset);
        this.#recorder?.endOutput(frame.offset);
        return this.#memberEnded({ ...frame.end, error: excerpt(frame.end.error, limits.contextErrorLength) });
      } else if (frame && this.#isOpen) {
        await this.#fromAgent(frame);
      }
    }
    throw new MusterError("UNAVAILABLE", "its stream ended");
  }

  async #fromAgent(frame: TunnelFrame): Promise<void> {
    const { caller, call } = this.#options;
    if (frame.ack !== undefined) {
      this.#input.reached(frame.ack);
      return this.#input.acknowledge(frame.ack);
    }
    this.#output.reached(frame.offset);
    this.#recorder?.output(frame);
    await this.#output.pass(frame, (each) => caller.write(each).catch(unlessEnded(call.signal)));
  }

  async #memberEnded(end: TunnelEnd): Promise<void> {
    if (!this.#isOpen) return this.end(end);
    this.#memberEnd = end;
    await this.#options.caller.write({ end }).catch(unlessEnded(this.#options.call.signal));
    // A resumable tunnel stays until the caller says that it has had everything.
    if (!this.#isResumable) this.end(end);
  }

  #agentLost(cause: unknown): void {
    const { call, claim } = this.#options;
    const message = this.#agent ? `the link to the agent of ${claim.tunnel.member} broke` : messageOf(cause);
    if (this.#over.signal.aborted) return;
    if (this.#isResumable) call.fail(new MusterError("UNAVAILABLE", message));
    else this.end(tunnelEnd("link_lost", message));
  }

  async #serveCaller(agent: AgentLink): Promise<void> {
    const { caller, call } = this.#options;
    try {
      for await (const frame of caller.frames) {
        if (frame.close) return this.end(this.#memberEnd ?? tunnelEnd("caller_left"));
        if (frame.resize) this.#recorder?.resize(frame.resize);
        if (frame.ack !== undefined) this.#output.acknowledge(frame.ack);
        // If the agent's link has broken, #serveAgent deals with that.
        else await this.#input.pass(frame, (each) => agent.write({ frame: each }).catch(() => {}));
      }
    } catch (error) {
      if (call.signal.aborted) return;
      this.end(tunnelEnd("interrupted", messageOf(error)));
      call.fail(error);
    }
  }

  /** Decides what becomes of the tunnel once the caller's call has ended. */
  async #outliveCaller(): Promise<void> {
    const { call, claim, isCallerValid } = this.#options;
    const { resumeMs } = claim.policy;
    await untilAborted(call.signal);
    const { reason } = call.signal;
    if (hasCode(reason, "UNAUTHENTICATED")) return this.end(tunnelEnd("revoked", messageOf(reason)));
    if (!this.#isResumable) {
      return this.end(
        hasCode(reason, "UNAVAILABLE") ? tunnelEnd("link_lost", messageOf(reason)) : tunnelEnd("caller_left"),
      );
    }
    for (const deadline = performance.now() + resumeMs; performance.now() < deadline; ) {
      await sleep(Math.min(recheckCallerMs, deadline - performance.now()), this.#over.signal);
      if (!(await isCallerValid())) return this.end(tunnelEnd("revoked", "its caller's token no longer works"));
    }
    this.end(tunnelEnd("link_lost", `its link was down for more than ${formatDuration(resumeMs)}`));
  }

  async #beginRecording(): Promise<void> {
    if (!this.#options.claim.policy.strictRecording) return;
    await this.#recorder?.begin().catch((error: unknown) => this.#recordingFailed(messageOf(error), true));
  }

  #recordingFailed(message: string, isFinal: boolean): void {
    const { log, claim } = this.#options;
    log.warn({ tunnel: this.id }, `cannot record a shell: ${message}`);
    if (!isFinal || !claim.policy.strictRecording) return;
    this.end(tunnelEnd("recording_failed", `this mesh records every shell, and cannot record this one: ${message}`));
  }

  #newRecorder(): Recorder {
    const { claim, recordings } = this.#options;
    const { tunnel, policy } = claim;
    const title = `${tunnel.who} on ${tunnel.member}`;
    return new Recorder({
      recordings,
      tunnelId: tunnel.id,
      header: { terminal: claim.terminal, startedAtMs: Math.floor(toMs(tunnel.openedAt) ?? 0), title },
      policy,
      elapsedMs: toMs(tunnel.duration) ?? 0,
      onProgress: () => this.#output.acknowledge(),
      onFailure: (message, isFinal) => this.#recordingFailed(message, isFinal),
    });
  }
}

/** For `.catch`: a write fails when its call has ended, which is dealt with elsewhere. */
function unlessEnded(signal: AbortSignal): (error: unknown) => void {
  return (error) => {
    if (!signal.aborted) throw error;
  };
}
