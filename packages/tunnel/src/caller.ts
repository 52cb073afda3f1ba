import { Backoff, messageOf, sleep } from "@muster/base";
import {
  formatDuration,
  hasCode,
  MusterError,
  type OpenTunnelRequestInit,
  type OpenTunnelResponse,
  type TerminalSize,
  type TunnelEnd,
  type TunnelFrame,
  type TunnelOpened,
  type TunnelSignal,
  type TunnelSpecInit,
  toMs,
  tunnelEnd,
} from "@muster/protocol";
import { Endpoint } from "./endpoint.ts";

/** One call of OpenTunnel, by any transport. `responses` throws an error with a gRPC `code`, or the signal's reason. */
export type DialTunnel = (signal: AbortSignal) => {
  send(request: OpenTunnelRequestInit): void;
  readonly responses: AsyncIterable<OpenTunnelResponse>;
};

/** Told when the link breaks, with the cause, and when it is back, with none. */
export type OnLinkChange = (cause?: unknown) => void;

/** Longer than the mesh waits for an agent that it has asked to resume. */
const resumeAttemptMs = 8000;
/** How long the mesh has to confirm that the tunnel has closed. */
const confirmCloseMs = 3000;

/** The caller's end of a tunnel. It opens the tunnel, and resumes it whenever its call breaks. */
export class TunnelCaller {
  /** Rejects if the tunnel did not open. */
  readonly opened: Promise<TunnelOpened>;
  /** Rejects only if `opened` does. Output that had arrived can still be read afterwards. */
  readonly ended: Promise<TunnelEnd>;
  readonly #dial: DialTunnel;
  readonly #onLinkChange: OnLinkChange | undefined;
  readonly #endpoint: Endpoint;
  readonly #stop = new AbortController();
  #onOpened!: (opened: TunnelOpened) => void;
  #opened: TunnelOpened | undefined;
  #end: TunnelEnd | undefined;
  /** Set while a call takes frames. */
  #send: ReturnType<DialTunnel>["send"] | undefined;
  #size: TerminalSize | undefined;
  /** Gives up on a resume, or on the confirmation of a close. */
  #deadline: ReturnType<typeof setTimeout> | undefined;

  constructor(dial: DialTunnel, spec: TunnelSpecInit & { windowBytes: number }, onLinkChange?: OnLinkChange) {
    this.#dial = dial;
    this.#onLinkChange = onLinkChange;
    this.#endpoint = new Endpoint(spec.windowBytes);
    const opened = new Promise<TunnelOpened>((resolve) => {
      this.#onOpened = resolve;
    });
    this.ended = this.#run(spec).finally(() => {
      clearTimeout(this.#deadline);
      this.#stop.abort();
      this.#endpoint.close();
    });
    this.opened = Promise.race([opened, this.ended.then(() => opened)]);
    this.opened.catch(() => {});
  }

  /** Whether it has ended, or is about to. Input is then discarded. */
  get isOver(): boolean {
    return this.#end !== undefined || this.#stop.signal.aborted;
  }

  /** Waits while the member is behind. */
  write(data: Buffer): Promise<void> {
    return this.#endpoint.write(data);
  }

  endInput(): void {
    this.#endpoint.writeLast({ eof: true });
  }

  /** Frames with `data`, `stderr` or `eof`. The member waits while the loop is behind. */
  output(): AsyncGenerator<TunnelFrame> {
    return this.#endpoint.receive();
  }

  resize(size: TerminalSize): void {
    this.#size = size;
    this.#send?.({ frame: { resize: size } });
  }

  /** Returns false if the link is down, and the signal was not sent. */
  signal(signal: TunnelSignal): boolean {
    this.#send?.({ frame: { signal } });
    return this.#send !== undefined;
  }

  /** Leaves. The member stops whatever still runs: at once, or if the link is down, when it gives up waiting. */
  close(): void {
    this.#leave(tunnelEnd("caller_left", "it was closed"));
  }

  #leave(end: TunnelEnd): void {
    if (this.isOver) return;
    this.#end = end;
    this.#endpoint.close();
    this.#send?.({ frame: { close: true } });
    this.#giveUpAfter(this.#send ? confirmCloseMs : 0, new MusterError("CANCELLED", "the tunnel was closed"));
  }

  #giveUpAfter(ms: number, reason: unknown): void {
    clearTimeout(this.#deadline);
    this.#deadline = setTimeout(() => this.#stop.abort(reason), ms);
  }

  async #run(spec: TunnelSpecInit): Promise<TunnelEnd> {
    let failure = await this.#call({ start: spec });
    if (this.#opened === undefined) throw failure;
    const { tunnelId, resumeKey, resumeWithin } = this.#opened;
    const resumeMs = toMs(resumeWithin) ?? 0;
    const backoff = new Backoff(100, 1000);
    while (!this.#end && spec.resumable && !isFinal(failure)) {
      if (this.#deadline === undefined) {
        backoff.reset();
        this.#giveUpAfter(resumeMs, failure);
        this.#onLinkChange?.(failure);
      }
      await sleep(backoff.nextMs(), this.#stop.signal).catch(() => {});
      if (this.#stop.signal.aborted) {
        const error = `its link was down for more than ${formatDuration(resumeMs)}: ${messageOf(failure)}`;
        return this.#end ?? tunnelEnd("link_lost", error);
      }
      failure = await this.#call({ resume: { tunnelId, resumeKey } });
    }
    if (this.#end) return this.#end;
    if (hasCode(failure, "UNAVAILABLE")) return tunnelEnd("link_lost", messageOf(failure));
    return tunnelEnd(hasCode(failure, "UNAUTHENTICATED") ? "revoked" : "interrupted", messageOf(failure));
  }

  /** Makes one call, and returns why it ended. */
  async #call(first: OpenTunnelRequestInit): Promise<unknown> {
    const call = new AbortController();
    const stop = (): void => call.abort(this.#stop.signal.reason);
    const giveUp = (): void => call.abort(new MusterError("UNAVAILABLE", "the mesh did not answer"));
    const timer = first.resume ? setTimeout(giveUp, resumeAttemptMs) : undefined;
    this.#stop.signal.addEventListener("abort", stop);
    try {
      const { send, responses } = this.#dial(call.signal);
      send(first);
      if (first.start) this.#attach(send);
      for await (const { opened, frame } of responses) {
        clearTimeout(timer);
        if (frame?.end) this.#leave(frame.end);
        else if (frame && !this.#end) this.#endpoint.accept(frame);
        else if (opened && first.resume) this.#resumed(send);
        else if (opened) {
          this.#opened = opened;
          this.#onOpened(opened);
        }
      }
      return new MusterError("UNAVAILABLE", "the mesh ended the call");
    } catch (error) {
      return error;
    } finally {
      clearTimeout(timer);
      this.#stop.signal.removeEventListener("abort", stop);
      this.#send = undefined;
      this.#endpoint.detach();
    }
  }

  #attach(send: ReturnType<DialTunnel>["send"]): void {
    this.#send = send;
    if (this.#size) send({ frame: { resize: this.#size } });
    this.#endpoint.attach((frame) => send({ frame }));
  }

  #resumed(send: ReturnType<DialTunnel>["send"]): void {
    if (this.#end) return;
    clearTimeout(this.#deadline);
    this.#deadline = undefined;
    this.#attach(send);
    this.#onLinkChange?.();
  }
}

/** After any other failure, another attempt may succeed: even UNIMPLEMENTED, while publishers are being upgraded. */
function isFinal(failure: unknown): boolean {
  return hasCode(failure, "UNAUTHENTICATED", "PERMISSION_DENIED", "NOT_FOUND", "INVALID_ARGUMENT");
}
