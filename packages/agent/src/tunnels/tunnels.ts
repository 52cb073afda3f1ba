import { messageOf, sleep } from "@muster/base";
import { callOfTunnel, type TunnelInvitation, type TunnelOrder, type TunnelSpec, tunnelEnd } from "@muster/protocol";
import { type Channel, SharedChannel } from "@muster/transport";
import type { Logger } from "pino";
import { type DestinationDependencies, openDestination } from "./open-destination.ts";
import { type Link, ServedTunnel } from "./served-tunnel.ts";

/** How long a stopping agent waits for its callers to hear of it. */
const farewellMs = 1000;

export interface TunnelDependencies extends DestinationDependencies {
  readonly log: Logger;
  dial(): Channel;
}

/** The agent's tunnels, and its calls of ServeTunnel. */
export class Tunnels {
  readonly #deps: TunnelDependencies;
  /** Neither carries orders or reports, and no keystroke queues behind a transfer. */
  readonly #channels: { readonly interactive: SharedChannel; readonly bulk: SharedChannel };
  readonly #tunnels = new Map<string, ServedTunnel>();
  readonly #calls = new Map<Link, Promise<void>>();

  constructor(deps: TunnelDependencies) {
    this.#deps = deps;
    this.#channels = { interactive: new SharedChannel(deps.dial), bulk: new SharedChannel(deps.dial) };
  }

  get size(): number {
    return this.#tunnels.size;
  }

  invited(invitation: TunnelInvitation): void {
    const { tunnelId: id, epoch, interactive } = invitation;
    const cancelled = new AbortController();
    const { send, responses } = this.#channels[interactive ? "interactive" : "bulk"].open((channel) =>
      channel.stub("AgentService").ServeTunnel({ signal: cancelled.signal }),
    );
    const link: Link = { epoch, send, cancel: () => cancelled.abort() };

    const serve = async (): Promise<void> => {
      let tunnel: ServedTunnel | undefined;
      try {
        send({ invitation });
        for await (const { order, frame } of responses) {
          if (order) tunnel ??= this.#obey(id, order, link);
          else if (frame) tunnel?.take(link, frame);
        }
      } catch (error) {
        if (!cancelled.signal.aborted)
          this.#deps.log.warn({ tunnel: id }, `a tunnel's call broke: ${messageOf(error)}`);
      }
      tunnel?.detach(link);
      this.#calls.delete(link);
    };
    this.#calls.set(link, serve());
  }

  /** The stream of orders has broken, so the connections that tunnels use may be dead too. */
  disconnected(): void {
    for (const channel of Object.values(this.#channels)) channel.retire();
  }

  /** Returns once the tunnels' processes are gone. */
  async close(): Promise<void> {
    const tunnels = [...this.#tunnels.values()];
    for (const tunnel of tunnels) tunnel.interrupt(`the agent ${this.#deps.memberId} is stopping`);
    const told = new AbortController();
    await Promise.race([Promise.all(this.#calls.values()), sleep(farewellMs, told.signal)]);
    told.abort();
    for (const link of this.#calls.keys()) link.cancel();
    this.disconnected();
    await Promise.all(tunnels.map(({ done }) => done));
  }

  #obey(id: string, order: TunnelOrder, link: Link): ServedTunnel | undefined {
    const known = this.#tunnels.get(id);
    if (known?.resume(link)) return known;
    if (order.spec && !known) return this.#start(id, order.spec, order, link);
    const error = `the agent ${this.#deps.memberId} no longer has it: it was restarted, or gave up waiting`;
    link.send({ frame: { end: tunnelEnd("interrupted", error) } });
    return undefined;
  }

  #start(id: string, spec: TunnelSpec, { route, resumeMs }: TunnelOrder, link: Link): ServedTunnel {
    const { log } = this.#deps;
    const tunnel = new ServedTunnel(link, {
      windowBytes: spec.windowBytes,
      resumeMs,
      open: (signal) => openDestination(id, spec, route, this.#deps, signal),
    });
    this.#tunnels.set(id, tunnel);
    log.info(
      { tunnel: id, function: callOfTunnel(spec).function, to: spec.member, user: spec.user || undefined },
      "a tunnel began",
    );
    void tunnel.done.then(({ exitCode }) => {
      this.#tunnels.delete(id);
      log.info({ tunnel: id, exitCode }, "a tunnel ended");
    });
    return tunnel;
  }
}
