import { sleep } from "@muster/base";
import type { Cable } from "../../test/support/network.ts";
import type { TestMesh } from "../../test/support/test-mesh.ts";
import type { Random } from "./random.ts";
import { fillRedis, makeJournalReadOnly, restoreFolder } from "./store-faults.ts";
import type { Victim } from "./victims.ts";

export type CabledAgent = Victim & { readonly id: string; readonly dir: string; readonly cable: Cable };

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
/** So that a few agents between them meet the main kinds, however short the run. */
const firstFaults = ["kill", "cut", "silence", "freeze", "term", "read-only journal", "restore folder"] as const;

export type AgentFault = (typeof agentFaults)[number];

const hourMs = 3_600_000;

/** Breaks things, and mends each after a while. Whenever one of its methods returns, what it broke is whole again. */
export class Saboteur {
  /** One entry for each fault so far, such as `kill redis`. */
  readonly faults: string[] = [];
  /** Processes that ended with no fault to blame. */
  readonly crashes: string[] = [];
  readonly #struck: { agent: string; fault: AgentFault; from: number; to: number }[] = [];
  readonly #longestOutageMs: number;
  readonly #done: AbortSignal;

  constructor(longestOutageMs: number, done: AbortSignal) {
    this.#longestOutageMs = longestOutageMs;
    this.#done = done;
  }

  /**
   * Strikes the servers in bursts. The mesh gives up on nobody until it has been up for the grace,
   * so without the calm in between no run would ever be lost or unreachable.
   */
  async harassServers(servers: readonly Victim[], random: Random): Promise<void> {
    // However short the run, each is killed once.
    await Promise.all(
      servers.map((server) => sleep(random.between(1000, 5000)).then(() => this.#strike(server, "kill", 0))),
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
          await this.#strike(server, fault, outageMs);
        }),
      );
    }
    for (const server of servers) await this.#reviveIfCrashed(server);
  }

  /** Fills Redis now and then, and steps its clock. Each step back is the larger, so a deadline that misses one never comes. */
  async harassRedis({ redis, clock }: TestMesh, random: Random): Promise<void> {
    await sleep(random.between(1000, 4000));
    do {
      this.faults.push("step clock forward");
      clock.step(hourMs);
      await sleep(random.between(3000, 8000));
      this.faults.push("step clock back");
      clock.step(-2 * hourMs);
      this.faults.push("fill redis");
      await fillRedis(redis, random.between(2000, 6000));
    } while (await this.#pause(random.between(5000, 30_000)));
  }

  /** What an agent went through between two moments, by `performance.now()`. */
  faultsOf(agent: string, from: number, to: number): AgentFault[] {
    const overlapping = this.#struck.filter((each) => each.agent === agent && each.from <= to && each.to >= from);
    return [...new Set(overlapping.map(({ fault }) => fault))];
  }

  /** `turn` chooses the first fault. */
  async harassAgent(agent: CabledAgent, turn: number, random: Random): Promise<void> {
    let fault: AgentFault = firstFaults[turn % firstFaults.length] ?? "kill";
    await sleep(random.between(200, 3000));
    do {
      const from = performance.now();
      const outageMs = random.oneIn(4) ? this.#longOutageMs(random) : random.between(0, 1500);
      if (fault === "cut") {
        this.faults.push("cut link");
        agent.cable.cut();
      } else if (fault === "silence" || fault === "silence and kill") {
        this.faults.push("silence link");
        agent.cable.silence();
        // The mesh then still holds the dead agent's stream when the next one starts.
        if (fault === "silence and kill") await this.#strike(agent, "kill", 0);
        await sleep(outageMs);
        agent.cable.mend();
      } else if (fault === "read-only journal") {
        this.faults.push(fault);
        await makeJournalReadOnly(agent, random.between(1000, 5000));
      } else if (fault === "restore folder") {
        this.faults.push(fault);
        await restoreFolder(agent, random.between(500, 3000));
      } else {
        await this.#strike(agent, fault, outageMs);
      }
      this.#struck.push({ agent: agent.id, fault, from, to: performance.now() });
      [fault = "kill"] = random.shuffled(agentFaults);
    } while (await this.#pause(random.between(500, 16_000)));
    await this.#reviveIfCrashed(agent);
  }

  async #strike(victim: Victim, fault: (typeof processFaults)[number], outageMs: number): Promise<void> {
    await this.#reviveIfCrashed(victim);
    this.faults.push(`${fault} ${victim.name}`);
    if (fault === "freeze") {
      victim.process.signal("SIGSTOP");
      await sleep(outageMs);
      victim.process.signal("SIGCONT");
    } else {
      await victim.process.stop(fault === "kill" ? "SIGKILL" : "SIGTERM");
      await sleep(outageMs);
      victim.process = await victim.start();
    }
  }

  async #reviveIfCrashed(victim: Victim): Promise<void> {
    if (victim.process.running) return;
    const { child, stderr } = victim.process;
    this.crashes.push(
      `${victim.name} ended by itself with ${child.signalCode ?? child.exitCode}: ${stderr.slice(-1500)}`,
    );
    victim.process = await victim.start();
  }

  #longOutageMs(random: Random): number {
    return random.between(2000, this.#longestOutageMs);
  }

  /** Returns whether to go on. */
  async #pause(ms: number): Promise<boolean> {
    await sleep(ms, this.#done).catch(() => {});
    return !this.#done.aborted;
  }
}
