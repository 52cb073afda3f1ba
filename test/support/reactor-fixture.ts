import type { Mesh } from "@muster/client";
import { Registry, readHistory, runReactor } from "@muster/reactor";
import { pino } from "pino";
import { expect, onTestFinished } from "vitest";
import { until } from "./process.ts";
import type { TestMesh } from "./test-mesh.ts";

let count = 0;

/** A reactor in this process, and members of its own. They are contexts behind the agent `a`, which need no process. */
export class ReactorFixture {
  readonly name = `fixture-${++count}`;
  readonly registry = new Registry();
  /** Options that limit a handler to this fixture's members. */
  readonly mine = { registry: this.registry, labels: { fixture: this.name } };
  readonly calls: unknown[] = [];
  log = "";
  readonly #client: Mesh;

  constructor({ client }: TestMesh) {
    this.#client = client;
  }

  async add(suffix = "m", labels = {}): Promise<string> {
    const id = `${this.name}-${suffix}`;
    await this.#client.contexts.add(id, "docker://unused", { gateway: "a", labels: { fixture: this.name, ...labels } });
    return id;
  }

  tier(id: string, value: string) {
    return this.#client.label(id, { tier: value });
  }

  async start(options = {}, awaited = '"active"}'): Promise<() => Promise<void>> {
    const stopping = new AbortController();
    const from = this.log.length;
    const logger = pino(
      {},
      {
        write: (line) => {
          this.log += line;
        },
      },
    );
    const { name, registry } = this;
    const running = runReactor({ mesh: this.#client, name, registry, logger, signal: stopping.signal, ...options });
    const stop = () => {
      stopping.abort();
      return running;
    };
    onTestFinished(stop);
    await until(awaited, () => this.log.includes(awaited, from));
    return stop;
  }

  async untilCalls(wanted: unknown[]): Promise<void> {
    await until(`${wanted.length} calls`, () => this.calls.length >= wanted.length);
    expect(this.calls).toEqual(wanted);
  }

  async history(id: string, length: number): Promise<string[]> {
    const read = () => readHistory(this.#client, this.name, "agent", id);
    await until(`${length} entries`, async () => (await read()).length >= length);
    return (await read()).map(({ handler, attempt, outcome }) => `${handler} ${attempt} ${outcome}`);
  }
}
