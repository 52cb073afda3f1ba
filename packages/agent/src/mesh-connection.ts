import { Backoff, messageOf } from "@muster/base";
import { type ConnectRequestInit, type Hello, hasCode, hasReason, MusterError } from "@muster/protocol";
import { Channel, dialTargetOf, expiryOf, type KeyPair } from "@muster/transport";
import type { Logger } from "pino";
import type { ContextReporter } from "./contexts/context-reporter.ts";
import type { Facts } from "./facts/facts.ts";
import { hasExpired, type Membership } from "./membership.ts";
import type { Runs } from "./runs/runs.ts";
import type { Tunnels } from "./tunnels/tunnels.ts";

/** Without a timeout, an address that drops packets would hold an attempt for minutes. */
const firstWelcomeTimeoutMs = 20_000;
/**
 * The timeout doubles up to this while the mesh accepts connections but sends no welcome. The mesh may be greeting a
 * whole fleet, and would never finish if every agent gave up and began again.
 */
const maxWelcomeTimeoutMs = 160_000;
/** The longest that the mesh takes to notice that a stream is dead. */
const staleStreamMs = 20_000;

type Introduction = Omit<Hello, "factsJson" | "driftingFactsJson">;

/** The agent's connection to the mesh. */
export class MeshConnection {
  readonly #membership: Membership;
  readonly #hello: Introduction;
  readonly #facts: Facts;
  readonly #log: Logger;
  readonly #contexts: ContextReporter;
  #send: ((request: ConnectRequestInit) => void) | undefined;
  /** Channels that are given the same object share the work of reading it. */
  #identity: KeyPair | undefined;
  #failures = 0;
  #welcomeTimeoutMs = firstWelcomeTimeoutMs;
  isConnected = false;
  /** Told when it connects, and with the reason when it fails to or is cut off. */
  onChange: (problem: string | undefined) => void = () => {};
  /** While it is connected. Only calls that carry little may share it. */
  channel: Channel | undefined;

  constructor(membership: Membership, hello: Introduction, facts: Facts, contexts: ContextReporter, log: Logger) {
    this.#membership = membership;
    this.#hello = hello;
    this.#facts = facts;
    this.#contexts = contexts;
    this.#log = log;
    facts.onChange = (request) => this.#send?.(request);
  }

  /**
   * Keeps a stream open until `signal` aborts. Throws if the mesh has removed this member or its certificate has
   * expired.
   */
  async run(runs: Runs, tunnels: Tunnels, signal: AbortSignal): Promise<void> {
    // The longest wait is well inside the mesh's grace, so that a restart of the mesh makes no member unreachable.
    const backoff = new Backoff(250, 4000);
    const cloneBackoff = new Backoff(4000, 30_000);
    let refusedSince: number | undefined;
    let lastReason = "";
    const onWelcome = (): void => {
      this.isConnected = true;
      this.#log.info({ event: "connected", server: dialTargetOf(this.#server, true).name }, "connected");
      this.onChange(undefined);
      backoff.reset();
      cloneBackoff.reset();
      refusedSince = undefined;
      lastReason = "";
    };

    while (!signal.aborted) {
      const error = await this.#runStream(runs, tunnels, onWelcome, signal).catch((error: unknown) => error);
      if (signal.aborted) return;
      if (hasCode(error, "UNAUTHENTICATED") && hasExpired(this.#membership)) {
        const when = expiryOf(this.#membership.cert).toISOString();
        const advice = "start it with --join and a new token, and it will be the same member";
        throw new MusterError("UNAUTHENTICATED", `this agent's certificate expired at ${when}: ${advice}`);
      }
      // The certificate is valid by the agent's clock, so one of the clocks is off. Someone may correct it, so keep
      // trying.
      const isClockOff = hasReason(error, "no_credential");
      if (hasCode(error, "UNAUTHENTICATED", "PERMISSION_DENIED") && !isClockOff) throw error;
      const reason = isClockOff
        ? "the mesh does not accept its certificate: check the clocks of both machines"
        : messageOf(error);
      if (reason !== lastReason) {
        this.#log.warn(`not connected, and trying again: ${reason}`);
        this.onChange(reason);
      }
      lastReason = reason;
      this.#failures++;
      // If the agent crashed while the network was down, the mesh holds the old stream until its keepalive fails. An
      // agent that is refused for longer than that is a clone, and retries less often.
      if (hasCode(error, "ALREADY_EXISTS")) refusedSince ??= performance.now();
      const isClone = refusedSince !== undefined && performance.now() - refusedSince > staleStreamMs;
      await (isClone && hasCode(error, "ALREADY_EXISTS") ? cloneBackoff : backoff).wait(signal).catch(() => {});
    }
  }

  get #server(): string {
    const { servers } = this.#membership;
    return servers[this.#failures % servers.length] ?? "";
  }

  /** Opens a new connection. A large transfer has its own, so that orders do not queue behind the transfer's data. */
  dial(mayWait = false): Channel {
    const { ca, cert, key } = this.#membership;
    if (this.#identity?.cert !== cert) this.#identity = { cert, key };
    const identity = this.#identity;
    return new Channel({ address: this.#server, service: "publisher", ca, identity, useProxy: true, mayWait });
  }

  async #runStream(runs: Runs, tunnels: Tunnels, onWelcome: () => void, signal: AbortSignal): Promise<never> {
    const attempt = new AbortController();
    const stop = (): void =>
      attempt.abort(new MusterError("UNAVAILABLE", `the mesh at ${this.#server} did not answer`));
    const channel = this.dial(true);
    let timer = setTimeout(() => {
      if (!channel.hasConnected) return stop();
      timer = setTimeout(stop, this.#welcomeTimeoutMs - firstWelcomeTimeoutMs);
      this.#welcomeTimeoutMs = Math.min(2 * this.#welcomeTimeoutMs, maxWelcomeTimeoutMs);
    }, firstWelcomeTimeoutMs);
    signal.addEventListener("abort", stop);
    try {
      const { send, responses } = channel.stub("AgentService").Connect({ signal: attempt.signal });
      send({ hello: { ...this.#hello, factsJson: this.#facts.json, driftingFactsJson: this.#facts.driftingJson } });
      this.#send = send;
      for await (const { welcome, order, ack, tunnel } of responses) {
        if (order) runs.handleOrder(order);
        else if (ack) runs.acknowledge(ack);
        else if (tunnel) tunnels.invited(tunnel);
        else if (welcome) {
          clearTimeout(timer);
          this.#welcomeTimeoutMs = firstWelcomeTimeoutMs;
          this.channel = channel;
          this.#contexts.connected(send);
          runs.connected((report) => send({ report }));
          onWelcome();
        }
      }
      throw new MusterError("UNAVAILABLE", "the mesh ended the stream");
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", stop);
      this.isConnected = false;
      this.#send = undefined;
      this.channel = undefined;
      this.#contexts.disconnected();
      runs.disconnected();
      tunnels.disconnected();
      channel.close();
    }
  }
}
