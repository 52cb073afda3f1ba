import { describeError, messageOf, widenHeapFor } from "@muster/base";
import {
  hasCode,
  type ServeTunnelRequestInit,
  type TunnelEnd,
  type TunnelFrame,
  tunnelEnd,
  tunnelSignals,
} from "@muster/protocol";
import { Endpoint } from "@muster/tunnel";
import { Controls } from "./controls.ts";
import type { Destination } from "./destination.ts";

/** One call of ServeTunnel. */
export interface Link {
  readonly epoch: number;
  send(request: ServeTunnelRequestInit): void;
  cancel(): void;
}

export interface ServedTunnelOptions {
  readonly windowBytes: number;
  /** How long it outlives a link. */
  readonly resumeMs: number;
  open(signal: AbortSignal): Promise<Destination>;
}

/** The agent's end of one tunnel, from its order until the mesh closes it or no link has come in time. */
export class ServedTunnel {
  /** Resolves once it is closed and its processes are gone, with how its destination ended. */
  readonly done: Promise<TunnelEnd>;
  readonly #endpoint: Endpoint;
  readonly #resumeMs: number;
  readonly #stop = new AbortController();
  #onClosed!: () => void;
  #isClosed = false;
  #link: Link | undefined;
  #destination: Destination | undefined;
  #controls: Controls | undefined;
  #resumeTimer: NodeJS.Timeout | undefined;

  constructor(link: Link, { windowBytes, resumeMs, open }: ServedTunnelOptions) {
    this.#link = link;
    this.#endpoint = new Endpoint(windowBytes);
    this.#resumeMs = resumeMs;
    const closed = new Promise<void>((resolve) => {
      this.#onClosed = resolve;
    });
    this.done = this.#run(open).then((end) => closed.then(() => end));
  }

  /** Returns false if the tunnel cannot be resumed through this link. */
  resume(link: Link): boolean {
    if (this.#isClosed || this.#destination === undefined) return false;
    const [newer, older] = link.epoch > (this.#link?.epoch ?? 0) ? [link, this.#link] : [undefined, link];
    if (newer) this.#attach(newer);
    older?.cancel();
    return true;
  }

  detach(link: Link): void {
    if (link !== this.#link || this.#isClosed) return;
    this.#link = undefined;
    this.#endpoint.detach();
    this.#resumeTimer = setTimeout(() => this.close(), this.#destination ? this.#resumeMs : 0);
  }

  take(link: Link, frame: TunnelFrame): void {
    if (link !== this.#link) return;
    const signal = tunnelSignals.find((known) => known === frame.signal);
    try {
      if (frame.close) this.close();
      else if (frame.resize) this.#controls?.resize(frame.resize);
      else if (signal) this.#controls?.signal(signal);
      else this.#endpoint.accept(frame);
    } catch (error) {
      this.interrupt(messageOf(error));
    }
  }

  /** Stops the destination, and tells the caller why. */
  interrupt(why: string): void {
    this.#link?.send({ frame: { end: tunnelEnd("interrupted", why) } });
    this.close();
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#resumeTimer);
    this.#stop.abort();
    this.#endpoint.close();
    this.#onClosed();
  }

  #attach(link: Link): void {
    clearTimeout(this.#resumeTimer);
    this.#link = link;
    link.send({ opened: true });
    this.#endpoint.attach((frame) => link.send({ frame }));
  }

  async #run(open: ServedTunnelOptions["open"]): Promise<TunnelEnd> {
    try {
      this.#destination = await open(this.#stop.signal);
      this.#controls = new Controls(this.#destination);
    } catch (error) {
      const end = tunnelEnd(hasCode(error, "PERMISSION_DENIED") ? "not_allowed" : "cannot_open", messageOf(error));
      this.#link?.send({ frame: { end } });
      return end;
    }
    if (this.#link && !this.#isClosed) this.#attach(this.#link);
    void this.#passInput(this.#destination);
    const end = await this.#destination
      .run({
        write: (data, stream) => {
          widenHeapFor(data);
          return this.#endpoint.write(data, stream);
        },
        eof: () => this.#endpoint.writeLast({ eof: true }),
      })
      .then(
        (exitCode) => ({ ...tunnelEnd("finished"), exitCode }),
        (error: unknown) => tunnelEnd("interrupted", describeError(error)),
      );
    this.#endpoint.writeLast({ end });
    return end;
  }

  async #passInput(destination: Destination): Promise<void> {
    for await (const { data } of this.#endpoint.receive()) {
      if (this.#isClosed) return;
      if (data) {
        widenHeapFor(data);
        await destination.write(data);
      } else {
        destination.endInput();
      }
    }
  }
}
