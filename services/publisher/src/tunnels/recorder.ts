import { messageOf, Notifier } from "@muster/base";
import {
  hasCode,
  type RecordingEvent,
  type RecordingHeaderInit,
  type TerminalSize,
  type TunnelFrame,
  type TunnelPolicy,
} from "@muster/protocol";
import type { Stub } from "@muster/transport";
import { endOffsetOf, payloadOf } from "@muster/tunnel";

/** Each write is a file, so a quiet shell's output waits this long for more. */
const writeAfterMs = 5000;
/** By then the first prompt is on its way. */
const firstWriteAfterMs = 500;
/** Half the smallest window, so that output never has to wait for the timer. */
const writeAtBytes = 32 * 1024;
const batchBytes = 256 * 1024;
/** Twice the largest window. More can pile up only while the file service is failing. */
const maxPendingBytes = 8 * 1024 * 1024;
const eventOverheadBytes = 64;
/** The most of a character that can come before a frame. */
const splitCharacterBytes = 3;
const retryMs = 1000;
const timeoutMs = 5000;

export interface RecorderOptions {
  readonly recordings: Stub<"RecordingService">;
  readonly tunnelId: string;
  readonly header: RecordingHeaderInit;
  readonly policy: TunnelPolicy;
  /** How long the tunnel has been open. */
  readonly elapsedMs: number;
  /** Called when `releasable` may have changed. */
  onProgress(): void;
  /** Called when writes begin to fail, and with `isFinal` when the recorder gives up. */
  onFailure(message: string, isFinal: boolean): void;
}

interface Pending extends RecordingEvent {
  readonly costBytes: number;
}

/**
 * Writes a shell's output to the file service in the background, so that no keystroke waits for a disk. The agent keeps
 * what is not stored yet, so that the next home can record it if this publisher dies.
 */
export class Recorder {
  isIncomplete = false;
  readonly #options: RecorderOptions;
  readonly #startedAt: number;
  readonly #decoders = { data: new TextDecoder(), stderr: new TextDecoder() };
  readonly #pending: Pending[] = [];
  readonly #due = new Notifier();
  #pendingBytes = 0;
  /** The offset after the last output that this recorder has kept. */
  #keptBytes = 0;
  #failingSince: number | undefined;
  #isClosed = false;
  #writing: Promise<void> | undefined;

  constructor(options: RecorderOptions) {
    this.#options = options;
    this.#startedAt = performance.now() - options.elapsedMs;
  }

  /**
   * How much of the consumed output the agent may forget. It keeps a little more than is not stored, so that the next home
   * can decode a character that is split there.
   */
  releasable(consumedBytes: number): number {
    return Math.min(consumedBytes, this.#firstHeld?.offset ?? consumedBytes) - splitCharacterBytes;
  }

  /** The first output that is not stored. A recording that is best-effort holds nothing up by failing. */
  get #firstHeld(): Pending | undefined {
    const isHolding = this.#options.policy.strictRecording || this.#failingSince === undefined;
    return isHolding ? this.#pending.find(({ code }) => code === "o") : undefined;
  }

  /** Stores the head of the file, which shows that recording works. */
  begin(): Promise<void> {
    return this.#write();
  }

  /** Has the file begun soon, so that even a shell that prints nothing can be replayed. */
  opened(): void {
    this.#add("o", "");
    setTimeout(this.#due.notify, firstWriteAfterMs).unref();
  }

  output(frame: TunnelFrame): void {
    const payload = payloadOf(frame);
    if (payload === undefined) return;
    const text = this.#decoders[frame.data ? "data" : "stderr"].decode(payload, { stream: true });
    // Without a terminal, nothing has put a CR before each LF.
    const shown = this.#options.header.terminal ? text : text.replaceAll("\n", "\r\n");
    if (this.#pendingBytes < maxPendingBytes) this.#add("o", shown, frame.offset, endOffsetOf(frame));
    else this.#drop();
  }

  /** Takes the offset of the agent's last frame. Only the file service knows whether an earlier home stored that much. */
  endOutput(offset: number): void {
    if (offset > this.#keptBytes) this.#add("o", "", offset, offset);
  }

  resize({ columns, rows }: TerminalSize): void {
    // Sizes must not be able to crowd out output.
    if (this.#pendingBytes < batchBytes) this.#add("r", `${columns}x${rows}`);
  }

  /** Stores what is left, if it can. With `isHandedOn`, another home may yet get from the agent what was held. */
  async close(isHandedOn: boolean): Promise<void> {
    this.#isClosed = true;
    this.#due.notify();
    await this.#writing;
    const isStillHeld = isHandedOn && this.#firstHeld !== undefined;
    if (this.#pending.length > 0 && !isStillHeld) this.isIncomplete = true;
  }

  #add(code: string, text: string, offset = 0, endOffset = 0): void {
    if (this.#isClosed) return;
    const costBytes = endOffset - offset + eventOverheadBytes;
    this.#keptBytes = Math.max(this.#keptBytes, endOffset);
    this.#pending.push({ atMs: performance.now() - this.#startedAt, code, text, offset, endOffset, costBytes });
    this.#pendingBytes += costBytes;
    if (this.#pendingBytes >= writeAtBytes && this.#failingSince === undefined) this.#due.notify();
    this.#writing ??= this.#writeAll();
  }

  #drop(): void {
    if (this.#options.policy.strictRecording) this.#giveUp("the output came faster than it could be stored");
    this.isIncomplete = true;
  }

  #giveUp(message: string): void {
    this.#isClosed = this.isIncomplete = true;
    this.#options.onFailure(message, true);
  }

  async #writeAll(): Promise<void> {
    while (this.#pending.length > 0) {
      const isFailing = this.#failingSince !== undefined;
      if (!this.#isClosed && (isFailing || this.#pendingBytes < writeAtBytes)) {
        await this.#due.wait(undefined, isFailing ? retryMs : writeAfterMs);
      }
      try {
        await this.#write();
      } catch (error) {
        this.#failed(error);
        if (this.#isClosed) return;
      } finally {
        this.#options.onProgress();
      }
    }
    this.#writing = undefined;
  }

  async #write(): Promise<void> {
    const { recordings, tunnelId, header, policy } = this.#options;
    const events: Pending[] = [];
    let bytes = 0;
    for (const event of this.#pending) {
      if (bytes >= batchBytes) break;
      events.push(event);
      bytes += event.costBytes;
    }
    const retentionMs = policy.recordingRetentionMs;
    const { hasGap } = await recordings.AppendRecording({ tunnelId, header, events, retentionMs }, { timeoutMs });
    this.isIncomplete ||= hasGap;
    this.#pending.splice(0, events.length);
    this.#pendingBytes -= bytes;
    this.#failingSince = undefined;
  }

  #failed(error: unknown): void {
    const { policy, onFailure } = this.#options;
    if (this.#failingSince === undefined) onFailure(messageOf(error), false);
    this.#failingSince ??= performance.now();
    // A strict recording outlasts a restart of the file service, as the tunnel does a publisher's.
    const mayReturn = hasCode(error, "UNAVAILABLE") && performance.now() - this.#failingSince < policy.resumeMs;
    const isFinal = hasCode(error, "OUT_OF_RANGE") || (policy.strictRecording && !mayReturn);
    if (isFinal && !this.#isClosed) this.#giveUp(messageOf(error));
  }
}
