import { Notifier, sleep } from "@muster/base";
import type { TunnelInvitation, TunnelReportInit } from "@muster/protocol";
import type { Logger } from "@muster/runtime";
import type { Stub } from "@muster/transport";
import type { Home } from "./home.ts";

const reportEveryMs = 1000;
const batchSize = 500;
const timeoutMs = 3000;

interface LastReport {
  readonly report: TunnelReportInit;
  readonly tried: () => void;
}

const keyOf = ({ tunnelId, epoch }: Pick<TunnelInvitation, "tunnelId" | "epoch">): string => `${tunnelId} ${epoch}`;

/** The tunnels whose home is this publisher. It reports them to the registry, and does what the registry answers. */
export class Homes {
  readonly #registry: Stub<"TunnelRegistryService">;
  readonly #log: Logger;
  readonly #homes = new Map<string, Home>();
  /** Each is repeated until the registry has it, since it closes the tunnel in the audit log. */
  readonly #lastReports: LastReport[] = [];
  readonly #changed = new Notifier();

  constructor(registry: Stub<"TunnelRegistryService">, log: Logger) {
    this.#registry = registry;
    this.#log = log;
  }

  get size(): number {
    return this.#homes.size;
  }

  find(invitation: Pick<TunnelInvitation, "tunnelId" | "epoch">): Home | undefined {
    return this.#homes.get(keyOf(invitation));
  }

  /** Runs a home to its end, and returns after the first attempt to report that. */
  async serve(home: Home): Promise<void> {
    const key = keyOf({ tunnelId: home.id, epoch: home.epoch });
    this.#homes.set(key, home);
    const report = await home.run();
    this.#homes.delete(key);
    this.#changed.notify();
    await new Promise<void>((tried) => this.#lastReports.push({ report, tried }));
  }

  async run(signal: AbortSignal): Promise<void> {
    for (let dueAt = 0; !signal.aborted; ) {
      if (this.#lastReports.length === 0) await this.#changed.wait(signal, reportEveryMs).catch(() => {});
      if (!(await this.#sendLastReports())) await sleep(reportEveryMs, signal).catch(() => {});
      if (performance.now() < dueAt) continue;
      dueAt = performance.now() + reportEveryMs / 2;
      const reports = [...this.#homes.values()].map(({ report }) => report);
      while (reports.length > 0 && (await this.#send(reports.splice(0, batchSize))));
    }
    for (const home of this.#homes.values()) home.release("the publisher stopped");
    while (this.#homes.size > 0) await this.#changed.wait();
    while (this.#lastReports.length > 0 && (await this.#sendLastReports()));
  }

  async #sendLastReports(): Promise<boolean> {
    const batch = this.#lastReports.slice(0, batchSize);
    const isSent = batch.length === 0 || (await this.#send(batch.map(({ report }) => report)));
    for (const { tried } of isSent ? this.#lastReports.splice(0, batch.length) : this.#lastReports) tried();
    return isSent;
  }

  async #send(reports: TunnelReportInit[]): Promise<boolean> {
    try {
      for (const verdict of (await this.#registry.ReportTunnels({ reports }, { timeoutMs })).verdicts) {
        if (verdict.end) this.find(verdict)?.end(verdict.end);
        else this.find(verdict)?.release("it was resumed elsewhere");
      }
      return true;
    } catch (error) {
      this.#log.debug({ err: error }, "could not report its tunnels");
      return false;
    }
  }
}
