import { setMaxListeners } from "node:events";
import { Backoff, validTraceparent } from "@muster/base";
import { hasCode, MusterError } from "@muster/protocol";
import { type CallOptions, Channel, SharedChannel, type Stub } from "@muster/transport";
import type { ConnectOptions, Settings } from "./settings.ts";

/** The channel to the mesh, and the rules for trying again on it. */
export class Connection {
  readonly automation: Stub<"AutomationService">;
  readonly context: Stub<"ContextService">;
  readonly file: Stub<"FileService">;
  readonly jobs: Stub<"JobResultService">;
  readonly publisher: Stub<"PublisherService">;
  readonly releases: Stub<"ReleaseService">;
  readonly sessions: Stub<"SessionService">;
  readonly tunnels: Stub<"TunnelService">;
  readonly views: Stub<"JobViewService">;
  /** For the bytes of tunnels, so that no other call waits behind them. */
  readonly tunnelChannel: SharedChannel;
  readonly settings: Settings;
  readonly retryMs: number;
  readonly resumeMs: number;
  readonly #channel: Channel;
  readonly #closing = new AbortController();
  readonly #closed = new AbortController();
  readonly #unfinished = new Set<Promise<unknown>>();

  constructor(settings: Settings, { retryMs = 2000, resumeMs = 600_000, traceparent }: ConnectOptions) {
    const { server, token, ca } = settings;
    this.settings = settings;
    const dial = (): Channel =>
      new Channel({
        address: server,
        service: "publisher",
        ca,
        token,
        useProxy: server.includes("://"),
        traceparent: validTraceparent(traceparent ?? process.env.TRACEPARENT),
      });
    this.#channel = dial();
    this.tunnelChannel = new SharedChannel(dial);
    this.automation = this.#channel.stub("AutomationService");
    this.context = this.#channel.stub("ContextService");
    this.file = this.#channel.stub("FileService");
    this.jobs = this.#channel.stub("JobResultService");
    this.publisher = this.#channel.stub("PublisherService");
    this.releases = this.#channel.stub("ReleaseService");
    this.sessions = this.#channel.stub("SessionService");
    this.tunnels = this.#channel.stub("TunnelService");
    this.views = this.#channel.stub("JobViewService");
    this.retryMs = retryMs;
    this.resumeMs = resumeMs;
    // Every call in flight listens to it, and there may be thousands.
    setMaxListeners(0, this.#closing.signal, this.#closed.signal);
  }

  /** Aborts when `close` is called, before that waits for unfinished work. */
  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  /** For a call that ends when the connection is closed. */
  get options(): CallOptions & { readonly signal: AbortSignal } {
    return { signal: this.#closed.signal };
  }

  /** Makes a call that is safe to repeat, and repeats it for a while if the mesh is unavailable. */
  async repeat<Response>(call: (options: CallOptions) => Promise<Response>, forMs = this.retryMs): Promise<Response> {
    const deadline = performance.now() + forMs;
    for (const backoff = new Backoff(100, 500); ; await backoff.wait(this.#closed.signal)) {
      try {
        return await call(this.options);
      } catch (error) {
        if (!hasCode(error, "UNAVAILABLE") || performance.now() >= deadline) throw error;
      }
    }
  }

  async allPages<Page extends { nextPageToken: string }>(
    call: (pageToken: string, options: CallOptions) => Promise<Page>,
  ): Promise<Page[]> {
    const pages: Page[] = [];
    do pages.push(await this.repeat((options) => call(pages.at(-1)?.nextPageToken ?? "", options)));
    while (pages.at(-1)?.nextPageToken);
    return pages;
  }

  /** Has `close` wait for this work. Its failure is for whoever awaits it, and is never an unhandled rejection. */
  finishBeforeClose<Result>(work: Promise<Result>): Promise<Result> {
    this.#unfinished.add(work);
    work.catch(() => {}).then(() => this.#unfinished.delete(work));
    return work;
  }

  async close(): Promise<void> {
    const reason = new MusterError("CANCELLED", "the connection to the mesh was closed");
    this.#closing.abort(reason);
    await Promise.allSettled(this.#unfinished);
    this.#closed.abort(reason);
    this.tunnelChannel.retire();
    this.#channel.close();
  }
}
