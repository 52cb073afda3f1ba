import { connect } from "@muster/client";
import { expect, onTestFinished, test } from "vitest";
import { Marker, only, sh } from "../support/fixtures.ts";
import { until } from "../support/process.ts";
import type { RedisServer } from "../support/redis-server.ts";
import { startCluster, startRedis } from "../support/servers.ts";
import { TestMesh } from "../support/test-mesh.ts";

/** Moves a slot in the steps that `redis-cli --cluster reshard` takes, and stops half-way. */
async function moveSlot(masters: RedisServer[], service: string, halfWay: () => Promise<void>): Promise<void> {
  const slot = Number(await masters[0].call("CLUSTER", "KEYSLOT", `{${service}}`));
  const counts = await Promise.all(masters.map((each) => each.call("CLUSTER", "COUNTKEYSINSLOT", slot)));
  const at = counts.findIndex(Boolean);
  const [from, to] = [masters[at], masters[(at + 1) % masters.length]];
  const [fromId, toId] = await Promise.all([from, to].map(async (each) => String(await each.call("CLUSTER", "MYID"))));
  const move = async (count: number) => {
    const keys = (await from.call("CLUSTER", "GETKEYSINSLOT", slot, count)) as string[];
    if (keys.length > 0) await from.call("MIGRATE", "127.0.0.1", to.port, "", 0, 30_000, "KEYS", ...keys);
    return keys.length;
  };
  await to.call("CLUSTER", "SETSLOT", slot, "IMPORTING", fromId);
  await from.call("CLUSTER", "SETSLOT", slot, "MIGRATING", toId);
  await move(Math.ceil(Number(counts[at]) / 2));
  await halfWay();
  while ((await move(100)) > 0);
  for (const each of new Set([to, from, ...masters])) await each.call("CLUSTER", "SETSLOT", slot, "NODE", toId);
}

test.each(["0", "1"])(
  "a reshard under load loses nothing, and no agent exits, with --redis-replicas %s",
  async (replicas) => {
    let masters: RedisServer[] = [];
    const mesh = await TestMesh.start({
      agents: ["a", "b"],
      async layOut(mesh) {
        const { url, servers } = await startCluster(mesh);
        masters = servers;
        const redis = ["--redis", url, "--redis-replicas", replicas];
        await mesh.spawn("serve", "--listen", mesh.address, ...redis).prints(/"publisher".*"listening"/);
      },
    });
    onTestFinished(() => mesh.stop());
    const client = await connect({ dir: mesh.dir, retryMs: 60_000 });
    const impatient = await connect({ dir: mesh.dir, retryMs: 0 });
    onTestFinished(async () => void (await Promise.all([client.close(), impatient.close()])));
    const ran = new Marker(mesh);
    const ids: string[] = [];
    let isOver = false;
    const betweenJobs: (() => Promise<void>)[] = [];
    const load = (async () => {
      while (!isOver) {
        await betweenJobs[0]?.().then(() => betweenJobs.shift());
        const job = client.run("*", "cmd.run", {
          args: [ran.add("$MUSTER_JOB_ID $MUSTER_MEMBER_ID")],
          waitOnlineMs: 60_000,
        });
        await job.results();
        ids.push(await job.id);
      }
    })();
    const moreJobs = (count = ids.length + 3) => Promise.race([until("more jobs", () => ids.length >= count), load]);

    const calls = {
      context: () => impatient.members("*"),
      "job-result": () => impatient.job(ids[0]),
      file: () => impatient.modules.list(),
    };
    for (const [service, call] of Object.entries(calls)) {
      await moreJobs();
      if (service === "context") {
        // A stop that caught a run just as it began would fail that run.
        betweenJobs.push(async () => {
          await mesh.agents.get("b")?.stop();
          await mesh.untilOnline("b", false);
        });
        await Promise.race([until("b to stop", () => betweenJobs.length === 0), load]);
      }
      await moveSlot(masters, service, async () => {
        if (service === "context") await mesh.spawnAgent("b").prints(/trying again/);
        // The first redirect opens the connection to the other node. Until it is open, Redis "cannot be reached".
        const codes = new Set<string>();
        await until(`the ${service} service to say why`, async () => {
          const errors = await Promise.all(Array.from({ length: 20 }, () => call().catch((error) => error)));
          for (const { code } of errors) codes.add(code);
          return errors.every(({ message }) => message?.includes("is moving"));
        });
        expect([...codes]).toEqual(["UNAVAILABLE"]);
      });
    }
    await moreJobs();
    isOver = true;
    await load;

    expect(ran.lines.sort()).toEqual(ids.flatMap((id) => [`${id} a`, `${id} b`]).sort());
    for (const id of ids) await until("the truth", async () => (await client.job(id)).state === "succeeded");
    expect([...mesh.agents.values()].map(({ running }) => running)).toEqual([true, true]);
  },
  240_000,
);

test("while a replica is stopped, listings are not behind the writes that wait for it", async () => {
  let replica: RedisServer;
  const mesh = await TestMesh.start({
    agents: ["a"],
    serve: ["--redis-replicas", "1"],
    async layOut(mesh) {
      mesh.redis = await startRedis(mesh, "master");
      replica = await startRedis(mesh, "replica", () => ({ replicaof: ["127.0.0.1", mesh.redis.port] }));
      await until("the replica", async () => String(await mesh.redis.call("INFO")).includes("state=online"));
      await mesh.startService("all");
    },
  });
  onTestFinished(() => mesh.stop());
  const client = await connect({ dir: mesh.dir, retryMs: 0 });
  onTestFinished(() => client.close());
  const { job } = await only(sh(mesh, "a", "true"));

  const waits = async () =>
    Number(/cmdstat_wait:calls=(\d+)/.exec(String(await mesh.redis.call("INFO", "commandstats")))?.[1]);
  replica.process.signal("SIGSTOP");
  const before = await waits();
  const writes = Array.from({ length: 30 }, (_, i) =>
    client.labelJob(job, { labels: { n: String(i) } }).catch(({ code }) => code),
  );
  await until("a write to wait", async () =>
    /flags=b .*cmd=wait/.test(String(await mesh.redis.call("CLIENT", "LIST"))),
  );
  for (let i = 0; i < 30; i++) await client.jobs();
  await Promise.all([client.runs(job), client.members("*"), client.modules.list(), client.tokens.list()]);
  expect(await Promise.all(writes)).toEqual(writes.map(() => "UNAVAILABLE"));
  // Each of the three services waits in vain again and again, but no write or listing had a turn of its own.
  expect((await waits()) - before).toBeLessThan(30);

  replica.process.signal("SIGCONT");
  await until("the mesh to be well", async () => (await mesh.muster("status")).code === 0);
  expect((await only(sh(mesh, "a", "echo ok"))).stdout).toBe("ok\n");
});
