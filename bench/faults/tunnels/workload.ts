import { join } from "node:path";
import { messageOf, sleep } from "@muster/base";
import { connect, type Mesh, type Tunnel } from "@muster/client";
import { hasCode } from "@muster/protocol";
import { until } from "../../../test/support/process.ts";
import type { TestMesh } from "../../../test/support/test-mesh.ts";
import { retryWhileUnavailable } from "../../retry.ts";
import { type Seen, useLive, useTunnel } from "./calls.ts";
import type { SeededData } from "./data.ts";
import { FarPort } from "./far-port.ts";
import { type FarEnd, FarProcesses } from "./far-process.ts";
import type { PlannedTunnel } from "./plan.ts";

/** Longer than any outage that the run causes. */
const patienceMs = 60_000;
/** An opening that a fault leaves in doubt cannot be tried again, so no fault should meet many. */
const maxOpening = 8;

/** Opens the planned tunnels, stops those that are to be stopped, and keeps what both ends saw. */
export class TunnelWorkload {
  readonly ended: { readonly plan: PlannedTunnel; readonly seen: Seen }[] = [];
  /** The numbers of the tunnels whose callers still wait. */
  readonly pending = new Set<number>();
  /** When the run began to stop a tunnel, by its number. */
  readonly stoppedAt = new Map<number, number>();
  readonly errors: string[] = [];
  /** Openings that were refused, and asked for again. */
  retries = 0;
  readonly processes: FarProcesses;
  readonly #mesh: TestMesh;
  readonly #data: SeededData;
  readonly #clients = new Map<number, Mesh>();
  readonly #opening = new Set<number>();
  readonly #ports = new Map<number, FarPort>();

  constructor(mesh: TestMesh, data: SeededData) {
    this.#mesh = mesh;
    this.#data = data;
    this.processes = new FarProcesses(join(mesh.root, "tunnels"), data);
  }

  get openConnections(): number {
    return [...this.#ports.values()].reduce((sum, { connections }) => sum + connections, 0);
  }

  /** Call it before the faults. A caller's tunnels share a connection, but for those whose token is to be revoked. */
  async connect(plans: readonly PlannedTunnel[], callerAddresses: readonly string[]): Promise<void> {
    const { dir, client: admin } = this.#mesh;
    const connectAs = async (name: string, server: string | undefined): Promise<Mesh> =>
      connect({ dir, server, token: await admin.tokens.createApi({ name, role: "operator" }) });
    const shared = await Promise.all(callerAddresses.map((address, i) => connectAs(`caller-${i}`, address)));
    for (const { number, caller, stop } of plans) {
      const own = stop?.how === "revoked" ? await connectAs(`tunnel-${number}`, callerAddresses[caller]) : undefined;
      this.#clients.set(number, own ?? (shared[caller] as Mesh));
    }
  }

  /** Returns once the last has been asked for. Without `atOnce`, each outage would end in a stampede. */
  async openAll(plans: readonly PlannedTunnel[], perSecond: number, atOnce: number): Promise<void> {
    const hasRoom = (): boolean => this.pending.size < atOnce && this.#opening.size < maxOpening;
    for (const plan of plans) {
      await until("room for another tunnel", hasRoom, 2 * patienceMs);
      for (const each of [this.pending, this.#opening]) each.add(plan.number);
      this.#useOnceItOpens(plan)
        .then((seen) => this.ended.push(...seen.map((each) => ({ plan, seen: each }))), this.#noteError(plan))
        .finally(() => {
          for (const each of [this.pending, this.#opening]) each.delete(plan.number);
        });
      await sleep((1000 * plan.members.length) / perSecond);
    }
  }

  farEndOf(plan: PlannedTunnel, member: string): FarEnd {
    return this.#ports.get(plan.number)?.notes ?? this.processes.notesOf(plan, member);
  }

  async close(): Promise<void> {
    await Promise.all([...new Set(this.#clients.values())].map((client) => client.close()));
    for (const port of this.#ports.values()) port.close();
  }

  /** It asks again only if the mesh said that nothing was started, so a second start is the mesh's doing. */
  async #useOnceItOpens(plan: PlannedTunnel): Promise<Seen[]> {
    for (const deadline = performance.now() + patienceMs; ; await sleep(500)) {
      const seen = await this.#use(plan);
      if (!seen.every(({ refusal }) => refusal?.isCertain) || performance.now() > deadline) return seen;
      this.retries++;
    }
  }

  async #use(plan: PlannedTunnel): Promise<Seen[]> {
    const { tunnels } = this.#clients.get(plan.number) as Mesh;
    const [[member = ""], { env }, command] = [plan.members, this.processes, this.processes.commandOf(plan)];
    if (plan.kind === "live") {
      const left = new AbortController();
      const events = tunnels.live(`L@${plan.members.join()}`, command, { env, signal: left.signal });
      return useLive(plan, this.#data, events, left.signal, () => this.#opened(plan, () => left.abort()));
    }
    const open = async (): Promise<Tunnel> => {
      const terminal = plan.kind === "terminal" ? { columns: 80, rows: 24 } : undefined;
      const tunnel = await (plan.kind === "port"
        ? tunnels.connect(member, await this.#listen(plan))
        : tunnels.exec(member, command, { env, terminal }));
      this.#opened(plan, () => tunnel.destroy(), tunnel.id);
      return tunnel;
    };
    return [await useTunnel(plan, this.#data, open)];
  }

  #listen(plan: PlannedTunnel): Promise<number> {
    const port = this.#ports.get(plan.number) ?? new FarPort(plan, this.#data);
    this.#ports.set(plan.number, port);
    return port.listen();
  }

  /** Makes room for the next opening, and sets the time of the planned stop. */
  #opened(plan: PlannedTunnel, leave: () => void, tunnelId = ""): void {
    const { number, stop } = plan;
    this.#opening.delete(number);
    if (stop === undefined) return;
    const { tunnels, tokens } = this.#mesh.client;
    const ways = {
      caller_left: async () => leave(),
      closed: () => tunnels.close(tunnelId),
      revoked: () => tokens.revoke(`tunnel-${number}`),
    };
    const stopIfPending = async (): Promise<void> => {
      if (!this.pending.has(number)) return;
      if (!this.stoppedAt.has(number)) this.stoppedAt.set(number, performance.now());
      await ways[stop.how]();
    };
    sleep(stop.afterMs)
      .then(() => retryWhileUnavailable(stopIfPending, "RESOURCE_EXHAUSTED"))
      // An attempt whose answer was lost may have revoked the token.
      .catch(
        (error: unknown) => (stop.how === "revoked" && hasCode(error, "NOT_FOUND")) || this.#noteError(plan)(error),
      );
  }

  #noteError({ number }: PlannedTunnel): (error: unknown) => void {
    return (error) => void this.errors.push(`tunnel ${number}: ${messageOf(error)}`);
  }
}
