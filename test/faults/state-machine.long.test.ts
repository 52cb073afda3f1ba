import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { emptySpec, fromMs, toRunStatus } from "@muster/protocol";
import { RedisConnection } from "@muster/runtime";
import fc from "fast-check";
import { pino } from "pino";
import { afterAll, beforeAll, expect, test } from "vitest";
import { EventReader } from "../../services/job-result/src/event-reader.ts";
import { JobStore } from "../../services/job-result/src/job-store.ts";
import { describeRollout } from "../../services/job-result/src/new-rollout.ts";
import { PayloadCipher } from "../../services/job-result/src/payload-cipher.ts";
import { outputLimits, RelayStore } from "../../services/job-result/src/relay-store.ts";
import { storeFormat } from "../../services/job-result/src/stored.ts";
import { scratchDir } from "../support/muster.ts";
import { RedisServer } from "../support/redis-server.ts";
import { type RolloutPlan, RolloutRules } from "../support/rollout-rules.ts";

const dir = scratchDir();
const vault = new PayloadCipher(randomBytes(32));
let server: RedisServer;
let redis: RedisConnection;

beforeAll(async () => {
  server = await RedisServer.start(dir);
  await server.call("CONFIG", "SET", "appendonly", "no");
  redis = new RedisConnection({ url: server.url }, "job-result", pino({ level: "silent" }));
  await redis.open(storeFormat);
});
afterAll(async () => {
  redis.close();
  await server.process.stop();
  rmSync(dir, { recursive: true });
});

const output = Buffer.from("abcdef");

/** An agent that keeps the agent's side of the protocol, and nothing else. */
class ModelAgent {
  connection = 0;
  attached = false;
  boot = 0;
  journalId = 0;
  /** Its one run: absent, refused for good, or how far it has come. */
  journal: undefined | "withdrawn" | { written: number; outcome?: string };
  starts = 0;

  constructor(
    readonly uid: string,
    readonly fails: boolean,
  ) {}

  obey(kind: string): void {
    if (this.journal === undefined && kind === "ORDER_KIND_START") {
      this.starts++;
      this.journal = { written: 0 };
    } else if (this.journal === undefined) {
      this.journal = "withdrawn";
    } else if (this.journal !== "withdrawn" && kind === "ORDER_KIND_CANCEL") {
      this.journal.outcome ??= "cancelled";
    }
  }

  work(): void {
    if (typeof this.journal !== "object" || this.journal.outcome) return;
    if (this.journal.written < output.length) this.journal.written += 3;
    else this.journal.outcome = this.fails ? "failed" : "succeeded";
  }

  /** From any offset, as an agent that has lost track of its acks would. */
  report(from: number) {
    if (this.journal === undefined) return undefined;
    const empty = {
      startedAtMs: 0,
      stdoutOffset: 0,
      stdout: Buffer.alloc(0),
      stderrOffset: 0,
      stderr: Buffer.alloc(0),
    };
    if (this.journal === "withdrawn") return { ...empty, notStarted: true };
    const { written, outcome } = this.journal;
    const stdoutOffset = Math.min(from, written);
    const end = outcome && { outcome: { status: toRunStatus(outcome), valueJson: "", error: "" } };
    return { ...empty, startedAtMs: 1, stdoutOffset, stdout: output.subarray(stdoutOffset, written), ...end };
  }
}

/** One job, some agents and a publisher, with a network between them that repeats, reorders and drops. */
class World {
  readonly jobs = new JobStore(redis, vault);
  readonly relays = new RelayStore(redis, vault, { graceMs: 0, limits: outputLimits });
  readonly id = "0".repeat(20);
  readonly network: (() => Promise<unknown> | undefined)[] = [];
  readonly heard = new Map<string, { results: string[]; stdout: string }>();
  lease = 0;
  opening = true;
  orderCursor = "0-0";
  eventCursor = "0-0";
  readonly rules: RolloutRules | undefined;

  constructor(
    readonly agents: ModelAgent[],
    readonly policy: { sensitive: boolean; waitOnlineMs?: number },
    readonly rollout?: RolloutPlan,
  ) {
    this.rules =
      rollout &&
      new RolloutRules(
        rollout,
        agents.map(({ uid }) => uid),
      );
    for (const { uid } of agents) this.heard.set(uid, { results: [], stdout: "" });
  }

  async exchange(request: object) {
    const state = { lease: `lease${this.lease}`, opening: this.opening, delivered: [] };
    this.opening = false;
    return this.relays.exchange(state, { attachments: [], reports: [], detachments: [], heartbeat: null, ...request });
  }

  publish() {
    const job = {
      id: this.id,
      digest: "d",
      owner: "o",
      publisher: "p",
      target: "*",
      function: "f",
      preview: "",
      ...this.policy,
      ...this.storedRollout(),
    };
    const invocation = { ...emptySpec().invocation, function: "f" };
    const members = this.agents.map(({ uid }) => ({ id: uid, uid, online: false }));
    return this.jobs.create({ job, target: "*", invocation, members }).then(({ outcome }) => outcome);
  }

  storedRollout() {
    if (!this.rollout) return {};
    const { widths, canaries, waits, maxFailures } = this.rollout;
    const sizes = widths.map((batch) => ({ batch }));
    const shape = { stages: [], ...(sizes.length > 1 ? { stages: sizes } : sizes[0]) };
    const rollout = { ...shape, maxFailures, batchWait: fromMs(waits ? 3_600_000 : undefined) };
    return describeRollout(rollout, this.agents.length, Math.min(canaries, this.agents.length));
  }

  async setPaused(paused: boolean): Promise<void> {
    await this.jobs.setPaused(this.id, paused).then(
      () => this.rules?.setPaused(paused),
      (error) => expect(error.code).toBe("FAILED_PRECONDITION"),
    );
  }

  /** Makes every wait between batches as old as it has to be. The next heartbeat notices. */
  async endWaits(): Promise<void> {
    for (const key of [`job:${this.id}:resting`, "turns"].map((name) => `muster:{job-result}:${name}`))
      await server.call("ZUNIONSTORE", key, 1, key, "WEIGHTS", 0);
    this.rules?.endWaits();
    await this.exchange({ heartbeat: { admitting: true } });
  }

  async readEvents(after: string) {
    const reader = { uid: "o", isAdminWithNoScope: false };
    return (await new EventReader(redis, vault, undefined).pages(this.id, after, reader).next()).value;
  }

  async connect(agent: ModelAgent) {
    Object.assign(agent, { attached: true, connection: agent.connection + 1 });
    const { uid, connection } = agent;
    await this.exchange({
      attachments: [{ uid, connection, journalId: `j${agent.journalId}`, bootId: `b${agent.boot}` }],
    });
  }

  disconnect(agent: ModelAgent): void {
    const { uid, connection } = agent;
    agent.attached = false;
    this.network.push(() => this.exchange({ detachments: [{ uid, connection, removed: false }] }));
  }

  send(agent: ModelAgent, from: number) {
    const { uid, connection } = agent;
    const report = agent.attached && agent.report(from);
    const reports = report
      ? [{ uid, connection, report: { ...report, jobId: this.id, sensitive: this.policy.sensitive } }]
      : [];
    return () => this.exchange({ reports });
  }

  async takeOrders(): Promise<void> {
    const page = await this.relays.readOrders(`lease${this.lease}`, this.orderCursor);
    this.orderCursor = page.cursor;
    for (const { order, connections } of page.dispatches) {
      for (const agent of this.agents.filter(({ uid }) => uid in connections)) {
        this.network.push(
          () => void (agent.attached && agent.connection === connections[agent.uid] && agent.obey(order.kind)),
        );
      }
    }
  }

  async step({ action, pick, from }): Promise<void> {
    const agent = this.agents[pick % this.agents.length];
    const at = pick % Math.max(1, this.network.length);
    const actions = {
      publish: () => this.publish(),
      connect: () => this.connect(agent),
      disconnect: () => this.disconnect(agent),
      work: () => agent.work(),
      report: () => this.network.push(this.send(agent, from)),
      deliver: () => this.network.splice(at, 1)[0]?.(),
      duplicate: () => this.network[at]?.(),
      drop: () => this.network.splice(at, 1),
      graceEnds: () => this.exchange({ heartbeat: { admitting: true } }),
      cancel: () => this.jobs.cancel(this.id),
      pause: () => this.setPaused(true),
      resume: () => this.setPaused(false),
      waitEnds: () => this.rollout?.waits && this.endWaits(),
      // With no fsync, a reboot may take the journal's entry with it.
      reboot: () => {
        this.disconnect(agent);
        agent.boot++;
        if (from % 2) agent.journal = undefined;
        else if (typeof agent.journal === "object") agent.journal.outcome ??= "failed";
      },
      wipe: () => {
        this.disconnect(agent);
        Object.assign(agent, { journalId: agent.journalId + 1, journal: undefined });
      },
      publisherDies: async () => {
        await this.relays.giveUp(`lease${this.lease}`);
        Object.assign(this, { lease: this.lease + 1, opening: true, orderCursor: "0-0" });
        for (const each of this.agents) each.attached = false;
      },
    };
    await actions[action]();
    await this.takeOrders();
  }

  /** Reads on as a live watcher does, and checks what must hold at every moment. */
  async check() {
    const { job, events, cursor } = await this.readEvents(this.eventCursor);
    this.eventCursor = cursor;
    for (const { event, payload } of events) {
      const heard = this.heard.get(event.agent);
      expect(
        heard.results.filter((status) => status !== "lost"),
        "an event after the result",
      ).toEqual([]);
      if (event.type === "stdout") heard.stdout += payload;
      if (event.type === "result") heard.results.push(event.status);
    }
    const { runs } = await this.jobs.listRuns(this.id, "0");
    for (const [status, count] of Object.entries(job.counts))
      expect(runs.filter((run) => run.status === status)).toHaveLength(count);
    this.rules?.observe(runs);

    for (const { uid, starts } of this.agents) {
      const { results, stdout } = this.heard.get(uid);
      expect(starts, "started twice").toBeLessThanOrEqual(1);
      expect(output.toString().startsWith(stdout), "output with a gap or a repeat").toBe(true);
      expect(results.filter((status) => status === "lost").length).toBeLessThanOrEqual(1);
      if (["unreachable", "skipped"].includes(results.at(-1))) expect(starts, "ran after all").toBe(0);
      if (results.at(-1) === "succeeded") expect([starts, stdout]).toEqual([1, output.toString()]);
    }
    return { job, runs };
  }

  /** Mends the network, and lets everyone finish. */
  async heal(): Promise<void> {
    const checked = async (action: () => unknown) => {
      const answer = await action();
      if (this.rules) await this.check();
      return answer;
    };
    for (const agent of this.agents) await checked(() => this.connect(agent));
    await checked(() => this.setPaused(false));
    for (let round = 0; round <= this.agents.length; round++) {
      if (this.rollout?.waits) await checked(() => this.endWaits());
      await this.takeOrders();
      while (this.network.length > 0) await checked(this.network.shift());
      for (const agent of this.agents) {
        for (let i = 0; i < 3; i++) agent.work();
        const [ack] = await checked(this.send(agent, 0));
        if (ack && !ack.done) await checked(this.send(agent, ack.stdoutOffset));
      }
    }
  }
}

const weights = {
  deliver: 10,
  work: 5,
  report: 6,
  duplicate: 3,
  drop: 2,
  connect: 4,
  disconnect: 2,
  graceEnds: 3,
  publish: 1,
  waitEnds: 1,
  resume: 1,
};
const rare = ["cancel", "reboot", "wipe", "publisherDies", "pause"];
const step = fc.record({
  action: fc.constantFrom(
    ...Object.entries(weights).flatMap(([action, weight]) => Array(2 * weight).fill(action)),
    ...rare,
  ),
  pick: fc.nat(60),
  from: fc.nat(6),
});
const scenario = fc.record({
  agents: fc.array(
    fc.record({ fails: fc.constantFrom(false, false, true), online: fc.constantFrom(true, true, true, false) }),
    {
      minLength: 1,
      maxLength: 5,
    },
  ),
  policy: fc.record({
    sensitive: fc.boolean(),
    waitOnlineMs: fc.constantFrom(undefined, 3_600_000),
  }),
  rollout: fc.option(
    fc.record({
      widths: fc.constantFrom([], [1], [2], [1, 2], [2, 1], [1, 1, 3]),
      canaries: fc.constantFrom(0, 0, 1, 2),
      waits: fc.boolean(),
      maxFailures: fc.nat(2),
    }),
    { nil: undefined, freq: 4 },
  ),
  steps: fc.array(step, { minLength: 20, maxLength: 70, size: "max" }),
});

test("keeps its promises when messages are repeated, reordered and dropped", async () => {
  const endings = new Set<string>();
  const situations = new Set<string>();
  const property = fc.asyncProperty(scenario, async ({ agents, policy, rollout, steps }) => {
    await server.call("FLUSHALL");
    const world = new World(
      agents.map(({ fails }, i) => new ModelAgent(`m${i}`, fails)),
      policy,
      rollout,
    );
    for (const agent of world.agents.filter((_, i) => agents[i].online)) await world.connect(agent);
    for (const next of [{ action: "publish", pick: 0 }, ...steps]) {
      await world.step(next);
      await world.check();
    }

    await world.heal();
    const { job, runs } = await world.check();
    expect(job.finishedAt).toBeDefined();
    for (const seen of [...(world.rules?.situations ?? []), `stopped by ${job.stopped}`]) situations.add(seen);
    for (const { uid, journal, boot, journalId } of world.agents) {
      const { results } = world.heard.get(uid);
      expect(results.at(-1)).toBe(runs.find((run) => run.uid === uid).status);
      // Only an agent that has lost its memory may leave a result other than the truth.
      if (boot + journalId === 0) expect(results.at(-1)).toMatch(journal?.outcome ?? /unreachable|skipped/);
      endings.add(results.join(" then "));
    }
  });
  await fc.assert(property, { seed: 20261225, numRuns: 250 });

  const plain = ["succeeded", "failed", "cancelled", "unreachable", "skipped", "lost"];
  expect([...endings]).toEqual(expect.arrayContaining([...plain, "lost then succeeded", "lost then unreachable"]));
  const steps = ["after the canaries", "a later stage", "after a wait", "after a pause"];
  expect([...situations]).toEqual(expect.arrayContaining([...steps, "stopped by canary", "stopped by failures"]));
}, 300_000);

test("a job that has used up its room for output keeps only what is small, and says so", async () => {
  await server.call("FLUSHALL");
  const world = new World(
    [new ModelAgent("big", false), new ModelAgent("late", false), new ModelAgent("small", false)],
    { sensitive: false },
  );
  Object.assign(world, {
    relays: new RelayStore(redis, vault, { graceMs: 0, limits: { stream: 5000, job: 5000, reserved: 500 } }),
  });
  for (const agent of world.agents) await world.connect(agent);
  await world.publish();
  for (const [uid, size] of [
    ["big", 4700],
    ["late", 4700],
    ["small", 100],
  ]) {
    const report = {
      jobId: world.id,
      sensitive: false,
      stdout: Buffer.alloc(size),
      outcome: { status: "RUN_STATUS_SUCCEEDED", valueJson: "", error: "" },
    };
    await world.exchange({ reports: [{ uid, connection: 1, report }] });
  }
  const { events } = await world.readEvents("0-0");
  expect(events.map(({ event, payload }) => [event.agent, payload?.length ?? event.truncated])).toEqual([
    ["big", 4700],
    ["big", undefined],
    // Once at that moment, and once in its result.
    ["late", true],
    ["late", true],
    ["small", 100],
    ["small", undefined],
  ]);
});
