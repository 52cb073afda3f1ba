import { Backoff, type JsonObject, messageOf } from "@muster/base";
import { type ConnectRequestInit, type Hello, hasCode, MusterError } from "@muster/protocol";
import { Channel, dialTargetOf, expiryOf } from "@muster/transport";
import type { Logger } from "pino";
import type { Facts } from "./facts/facts.ts";
import { hasExpired, type Membership } from "./membership.ts";
import type { Runs } from "./runs/runs.ts";

/** An address that swallows packets would otherwise hold an attempt for minutes. */
const welcomeTimeoutMs = 20_000;
/** A mesh that took the connection may be greeting a whole fleet. If all gave up and began again, it would never finish. */
const longestWelcomeMs = 160_000;
/** The longest that the mesh can take a dead stream for a live one. */
const staleStreamMs = 20_000;

/** The agent's connection to the mesh. */
export class Link {
  readonly #membership: Membership;
  readonly #hello: Omit<Hello, "factsJson">;
  readonly #facts: Facts;
  readonly #log: Logger;
  readonly #toldFacts = new Map<string, WeakRef<JsonObject>>();
  #send: ((request: ConnectRequestInit) => void) | undefined;
  #failures = 0;
  #patienceMs = welcomeTimeoutMs;
  isConnected = false;

  constructor(membership: Membership, hello: Omit<Hello, "factsJson">, facts: Facts, log: Logger) {
    this.#membership = membership;
    this.#hello = hello;
    this.#facts = facts;
    this.#log = log;
    facts.onChange = (factsJson) => this.#send?.({ factsJson });
  }

  /** Keeps the stream open until `signal` aborts, or the mesh says that this member is no more. */
  async run(runs: Runs, signal: AbortSignal): Promise<void> {
    // The longest wait is well inside the mesh's grace, so that a restart there makes nobody unreachable.
    const backoff = new Backoff(250, 4000);
    const cloneBackoff = new Backoff(4000, 30_000);
    let refusedSince: number | undefined;
    let lastReason = "";
    const onWelcome = (): void => {
      this.isConnected = true;
      this.#log.info({ server: dialTargetOf(this.#server, true).name }, "connected");
      backoff.reset();
      cloneBackoff.reset();
      refusedSince = undefined;
      lastReason = "";
    };

    while (!signal.aborted) {
      const error = await this.#converse(runs, onWelcome, signal).catch((error: unknown) => error);
      if (signal.aborted) return;
      if (hasCode(error, "UNAUTHENTICATED") && hasExpired(this.#membership)) {
        const when = expiryOf(this.#membership.cert).toISOString();
        const advice = "start it with --join and a new token, and it will be the same member";
        throw new MusterError("UNAUTHENTICATED", `this agent's certificate expired at ${when}: ${advice}`);
      }
      // Its certificate is valid by its own clock, so the mesh's clock is off, and may be put right.
      const isClockOff = error instanceof MusterError && error.reason === "no_credential";
      if (hasCode(error, "UNAUTHENTICATED", "PERMISSION_DENIED") && !isClockOff) throw error;
      const reason = isClockOff
        ? "the mesh does not accept its certificate: check the clocks of both machines"
        : messageOf(error);
      if (reason !== lastReason) this.#log.warn(`not connected, and trying again: ${reason}`);
      lastReason = reason;
      this.#failures++;
      // After a crash behind a dead link, the mesh holds the old stream until its keepalive fails.
      // Whoever is refused for longer than that is a clone, and keeps its distance.
      if (hasCode(error, "ALREADY_EXISTS")) refusedSince ??= performance.now();
      const isClone = refusedSince !== undefined && performance.now() - refusedSince > staleStreamMs;
      await (isClone && hasCode(error, "ALREADY_EXISTS") ? cloneBackoff : backoff).wait(signal).catch(() => {});
    }
  }

  /** Gives the mesh the facts of a context, unless it has had these very ones on this stream. */
  tellFacts(contextUid: string, facts: JsonObject): void {
    if (this.#send === undefined || this.#toldFacts.get(contextUid)?.deref() === facts) return;
    this.#toldFacts.set(contextUid, new WeakRef(facts));
    this.#send({ contextFacts: { contextUid, factsJson: JSON.stringify(facts) } });
  }

  get #server(): string {
    const { servers } = this.#membership;
    return servers[this.#failures % servers.length] ?? "";
  }

  /** A new connection. A transfer has one of its own, so that orders do not queue behind it. */
  dial(): Channel {
    const { ca, cert, key } = this.#membership;
    return new Channel({ address: this.#server, service: "publisher", ca, identity: { cert, key }, useProxy: true });
  }

  async #converse(runs: Runs, onWelcome: () => void, signal: AbortSignal): Promise<never> {
    const attempt = new AbortController();
    const stop = (): void =>
      attempt.abort(new MusterError("UNAVAILABLE", `the mesh at ${this.#server} did not answer`));
    const channel = this.dial();
    let timer = setTimeout(() => {
      if (!channel.hasConnected) return stop();
      timer = setTimeout(stop, this.#patienceMs - welcomeTimeoutMs);
      this.#patienceMs = Math.min(2 * this.#patienceMs, longestWelcomeMs);
    }, welcomeTimeoutMs);
    signal.addEventListener("abort", stop);
    try {
      const { send, responses } = channel.stub("AgentService").Connect({ signal: attempt.signal });
      send({ hello: { ...this.#hello, factsJson: this.#facts.json } });
      this.#send = send;
      for await (const { welcome, order, ack } of responses) {
        if (order) runs.obey(order);
        else if (ack) runs.acknowledge(ack);
        else if (welcome) {
          clearTimeout(timer);
          this.#patienceMs = welcomeTimeoutMs;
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
      this.#toldFacts.clear();
      runs.disconnected();
      channel.close();
    }
  }
}
