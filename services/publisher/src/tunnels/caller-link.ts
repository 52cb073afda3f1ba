import { once } from "node:events";
import { PassThrough } from "node:stream";
import { sleep } from "@muster/base";
import {
  invalid,
  type OpenTunnelRequest,
  type OpenTunnelResponseInit,
  type TunnelFrame,
  type TunnelFrameInit,
} from "@muster/protocol";
import type { BidiCall } from "@muster/runtime";
import { Endpoint } from "@muster/tunnel";
import { checkFrameOfCaller } from "./check-tunnel.ts";

/** A connection that has died ends its requests a moment before it cancels its call. */
const cancelDelayMs = 20;

/** The frames of one call of OpenTunnel, with offsets and acknowledgements. */
export interface CallerLink {
  readonly frames: AsyncIterable<TunnelFrame>;
  /** Waits while the caller's connection is behind. */
  write(frame: TunnelFrameInit): Promise<void>;
}

export type CallerCall = BidiCall<OpenTunnelResponseInit>;

/** `requests` are those after the first. */
export function callerLink(requests: AsyncIterable<OpenTunnelRequest>, call: CallerCall): CallerLink {
  async function* frames(): AsyncGenerator<TunnelFrame> {
    for await (const { frame } of requests) {
      if (!frame) throw invalid("every message after the first must be a frame");
      checkFrameOfCaller(frame);
      yield frame;
    }
  }
  return { frames: frames(), write: (frame) => call.write({ frame }) };
}

/** Keeps the offsets and the window for a caller that knows of neither, such as grpcurl. */
export function withEndpoint(plain: CallerLink, windowBytes: number, { signal }: CallerCall): CallerLink {
  const endpoint = new Endpoint(windowBytes);
  const frames = new PassThrough({ objectMode: true });
  endpoint.attach((frame) => frames.write({ offset: 0, ...frame }));
  signal.addEventListener("abort", () => endpoint.close());

  async function passInput(): Promise<void> {
    let hasEof = false;
    for await (const frame of plain.frames) {
      if (frame.data && hasEof) throw invalid("a frame has data after the end of the data");
      if (frame.data) await endpoint.write(frame.data);
      else if (frame.eof && !hasEof) endpoint.writeLast({ eof: true });
      else if (frame.resize || frame.signal || frame.close) frames.write(frame);
      hasEof ||= frame.eof === true;
      if (frames.writableNeedDrain) await once(frames, "drain", { signal });
    }
    // Half an input must not pass for the whole.
    await sleep(cancelDelayMs, signal);
    if (!hasEof) endpoint.writeLast({ eof: true });
  }
  async function passOutput(): Promise<void> {
    for await (const frame of endpoint.receive()) await plain.write(frame);
  }

  passInput().catch((error: Error) => frames.on("error", () => {}).destroy(error));
  const outputPassed = passOutput().catch(() => {});
  return {
    frames,
    async write(frame) {
      if (!frame.end) return endpoint.accept(frame as TunnelFrame);
      endpoint.close();
      await outputPassed;
      await plain.write(frame);
    },
  };
}
