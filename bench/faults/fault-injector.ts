import { sleep } from "@muster/base";
import type { TcpProxy } from "../../test/support/network.ts";
import type { TestMesh } from "../../test/support/test-mesh.ts";
import type { Random } from "./random.ts";
import { fillRedis, makeJournalReadOnly, restoreFolder } from "./store-faults.ts";
import type { FaultTarget } from "./targets.ts";

export type ProxiedAgent = FaultTarget & { readonly id: string; readonly dir: string; readonly tcpProxy: TcpProxy };

const processFaults = ["kill", "kill", "kill", "term", "freeze"] as const;
const agentFaults = [
  ...processFaults,
  "cut",
  "cut",
  "silence",
  "silence and kill",
  "read-only journal",
  "restore folder",
] as const;
/** Each agent starts with another of these, so that even a short run with a few agents has the main kinds. */
const firstFaults = ["kill", "cut", "silence", "freeze", "term", "read-only journal", "restore folder"] as const;

export type AgentFault = (typeof agentFaults)[number];

/** A fault that has been undone. Its times are by `performance.now()`. */
export interface PastFault {
  /** An agent's id, or the name of a server or a link. */
  readonly victim: string;
  readonly fault: AgentFault;
  readonly from: number;
  readonly to: number;
}

/**
 * Injects faults, and undoes each after a while. When one of its methods returns, all of that method's faults are
 * undone.
 */
export class FaultInjector {
  /** One entry for each fault so far, such as `kill redis`. */
  readonly faults: string[] = [];
  /** Processes that ended with no fault to blame. */
  readonly crashes: string[] = [];
  /** The faults of agents, servers and links. */
  readonly history: PastFault[] = [];
  readonly #maxOutageMs: number;
  readonly #done: AbortSignal;

  constructor(maxOutageMs: number, done: AbortSignal) {
    this.#maxOutageMs = maxOutageMs;
    this.#done = done;
  }

  /**
   * Injects faults into the servers in bursts. The mesh gives up on no member until it has been up for a whole grace,
   * so without the calm between bursts no run would ever be lost or unreachable.
   */
  async injectServerFaults(servers: readonly FaultTarget[], random: Random): Promise<void> {
    // However short the run, each is killed once.
    await Promise.all(
      servers.map((server) => sleep(random.between(1000, 5000)).then(() => this.#injectServerFault(server, "kill", 0))),
    );
    while (await this.#pause(random.between(2000, 14_000))) {
      const burst = random.shuffled(servers).slice(0, random.between(1, 3));
      await Promise.all(
        burst.map(async (server) => {
          const [fault = "kill"] = random.shuffled(processFaults);
          const outageMs = random.oneIn(fault === "freeze" ? 2 : 10)
            ? this.#longOutageMs(random)
            : random.between(0, 1000);
          await sleep(random.between(0, 1500));
          await this.#injectServerFault(server, fault, outageMs);
        }),
      );
    }
    for (const server of servers) await this.#restartIfCrashed(server);
  }

  /**
   * Fills Redis now and then, and steps its clock. Each step back is larger than the step forward, so a deadline that
   * followed Redis's clock would never come.
   */
  async injectRedisFaults({ redis, clock }: TestMesh, random: Random, stepMs: number): Promise<void> {
    await sleep(random.between(1000, 4000));
    do {
      this.faults.push("step clock forward");
      clock.step(stepMs);
      await sleep(random.between(3000, 8000));
      this.faults.push("step clock back");
      clock.step(-2 * stepMs);
      this.faults.push("fill redis");
      await fillRedis(redis, random.between(2000, 6000));
    } while (await this.#pause(random.between(5000, 30_000)));
  }

  /** What an agent went through between two moments, by `performance.now()`. */
  faultsOf(agent: string, from: number, to: number): AgentFault[] {
    const overlapping = this.history.filter((each) => each.victim === agent && each.from <= to && each.to >= from);
    return [...new Set(overlapping.map(({ fault }) => fault))];
  }

  /** `index` chooses the first fault. */
  async injectAgentFaults(agent: ProxiedAgent, index: number, random: Random): Promise<void> {
    let fault: AgentFault = firstFaults[index % firstFaults.length] ?? "kill";
    await sleep(random.between(200, 3000));
    do {
      const from = performance.now();
      const outageMs = random.oneIn(4) ? this.#longOutageMs(random) : random.between(0, 1500);
      if (fault === "cut") {
        this.faults.push("cut link");
        agent.tcpProxy.cut();
      } else if (fault === "silence" || fault === "silence and kill") {
        this.faults.push("silence link");
        agent.tcpProxy.silence();
        // The mesh then still holds the dead agent's stream when the next one starts.
        if (fault === "silence and kill") await this.#injectProcessFault(agent, "kill", 0);
        await sleep(outageMs);
        agent.tcpProxy.restore();
      } else if (fault === "read-only journal") {
        this.faults.push(fault);
        await makeJournalReadOnly(agent, random.between(1000, 5000));
      } else if (fault === "restore folder") {
        this.faults.push(fault);
        await restoreFolder(agent, random.between(500, 3000));
      } else {
        await this.#injectProcessFault(agent, fault, outageMs);
      }
      this.history.push({ victim: agent.id, fault, from, to: performance.now() });
      [fault = "kill"] = random.shuffled(agentFaults);
    } while (await this.#pause(random.between(500, 16_000)));
    await this.#restartIfCrashed(agent);
  }

  /** Cuts and silences a caller's link, in turn. */
  async injectLinkFaults(name: string, tcpProxy: TcpProxy, random: Random): Promise<void> {
    await sleep(random.between(1000, 4000));
    let isCut = random.oneIn(2);
    do {
      const from = performance.now();
      this.faults.push(`${isCut ? "cut" : "silence"} caller's link`);
      if (!isCut) {
        tcpProxy.silence(random.oneIn(3) ? "outbound" : "both ways");
        await sleep(random.oneIn(4) ? this.#longOutageMs(random) : random.between(0, 1500));
      }
      tcpProxy.restore();
      this.history.push({ victim: name, fault: isCut ? "cut" : "silence", from, to: performance.now() });
      isCut = !isCut;
    } while (await this.#pause(random.between(500, 12_000)));
  }

  async #injectServerFault(
    server: FaultTarget,
    fault: (typeof processFaults)[number],
    outageMs: number,
  ): Promise<void> {
    const from = performance.now();
    await this.#injectProcessFault(server, fault, outageMs);
    this.history.push({ victim: server.name, fault, from, to: performance.now() });
  }

  async #injectProcessFault(
    target: FaultTarget,
    fault: (typeof processFaults)[number],
    outageMs: number,
  ): Promise<void> {
    await this.#restartIfCrashed(target);
    this.faults.push(`${fault} ${target.name}`);
    if (fault === "freeze") {
      target.process.signal("SIGSTOP");
      await sleep(outageMs);
      target.process.signal("SIGCONT");
    } else {
      await (fault === "kill" ? target.process.stop("SIGKILL") : (target.shutDown?.() ?? target.process.stop()));
      await sleep(outageMs);
      target.process = await target.start();
    }
  }

  async #restartIfCrashed(target: FaultTarget): Promise<void> {
    if (target.process.running) return;
    const { child, stderr } = target.process;
    this.crashes.push(
      `${target.name} ended by itself with ${child.signalCode ?? child.exitCode}: ${stderr.slice(-1500)}`,
    );
    target.process = await target.start();
  }

  #longOutageMs(random: Random): number {
    return random.between(2000, this.#maxOutageMs);
  }

  /** Returns whether to go on. */
  async #pause(ms: number): Promise<boolean> {
    await sleep(ms, this.#done).catch(() => {});
    return !this.#done.aborted;
  }
}
