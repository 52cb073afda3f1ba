import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { describeError } from "@muster/base";
import { MusterError } from "@muster/protocol";
import { type Address, formatAddress } from "@muster/transport";
import { Counter, Gauge, Histogram, Registry } from "prom-client";

type Labels = Readonly<Record<string, string>>;
type Reading = () => number | Promise<number>;

/** One process's metrics. Services that share the process may each declare the same metric. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #readings = new Map<string, { readonly labels: Labels; readonly read: Reading }[]>();
  readonly #server: Server;

  private constructor() {
    this.#server = createServer(async (request, response) => {
      if (request.url?.split("?")[0] !== "/metrics") response.writeHead(404).end("try /metrics\n");
      else response.setHeader("content-type", this.#registry.contentType).end(await this.#registry.metrics());
    });
    // A scraper's connection must not keep the process alive.
    this.#server.on("connection", (socket) => socket.unref());
    this.gauge("process_resident_memory_bytes", "Resident memory.", process.memoryUsage.rss);
    this.gauge("process_start_time_seconds", "When the process started.", () => performance.timeOrigin / 1000);
  }

  static async listen(address: Address): Promise<Metrics> {
    const metrics = new Metrics();
    await once(metrics.#server.listen(address).unref(), "listening").catch((cause: unknown) => {
      throw new MusterError(
        "FAILED_PRECONDITION",
        `cannot serve metrics on ${formatAddress(address)}: ${describeError(cause)}`,
      );
    });
    return metrics;
  }

  histogram<Label extends string>(
    name: string,
    help: string,
    labelNames: Label[],
    buckets: number[],
  ): Histogram<Label> {
    const known = this.#registry.getSingleMetric(name) as Histogram<Label> | undefined;
    return known ?? new Histogram({ name, help, labelNames, buckets, registers: [this.#registry] });
  }

  counter<Label extends string>(name: string, help: string, labelNames: Label[]): Counter<Label> {
    return new Counter({ name, help, labelNames, registers: [this.#registry] });
  }

  /** `read` is called at each scrape. If it throws, the value is left out. */
  gauge(name: string, help: string, read: Reading, labels: Labels = {}): void {
    const known = this.#readings.get(name);
    const readings = known ?? [];
    readings.push({ labels, read });
    if (known) return;
    this.#readings.set(name, readings);
    async function collect(this: Gauge): Promise<void> {
      for (const each of readings) {
        try {
          this.set(each.labels, await each.read());
        } catch {
          this.remove(each.labels);
        }
      }
    }
    this.#registry.registerMetric(new Gauge({ name, help, labelNames: Object.keys(labels), collect, registers: [] }));
  }
}
