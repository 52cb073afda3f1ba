import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "@muster/client";
import { limits } from "@muster/protocol";
import { expect, onTestFinished, test } from "vitest";
import { Marker, only, sh, untilRun } from "../support/fixtures.ts";
import { until } from "../support/process.ts";
import { TestMesh, type TestMeshOptions } from "../support/test-mesh.ts";

const MiB = 2 ** 20;
const full = { code: "RESOURCE_EXHAUSTED", message: expect.stringContaining("memory limit") };

async function start(options: TestMeshOptions) {
  const mesh = await TestMesh.start(options);
  onTestFinished(() => mesh.stop());
  const cap = (bytes: number) => mesh.redis.call("CONFIG", "SET", "maxmemory", bytes);
  const sizeOf = async (key: string) => Number(await mesh.redis.call("MEMORY", "USAGE", key, "SAMPLES", 0));
  const running = async (id: string, script: string, options = {}) => {
    const job = sh(mesh, id, script, options);
    await untilRun(mesh, await job.id, id, "running");
    return job;
  };
  const untilWorking = () =>
    until("a new job to run", async () => (await only(mesh.client.run("a", "test.ping"))).status === "succeeded");
  return { mesh, cap, sizeOf, running, untilWorking };
}

const largestLabels = (seed: number) =>
  Object.fromEntries(
    Array.from({ length: limits.labelsPerMember }, (_, i) => [
      `k${i}`,
      String(seed).padEnd(limits.labelValueLength, "x"),
    ]),
  );

test("a full Redis refuses only new work: an operator can still stop everything, across a restart", async () => {
  const { mesh, cap, running } = await start({ agents: ["a", "b"] });
  const gate = new Marker(mesh);
  const token = await mesh.client.tokens.createApi({ name: "leaked", role: "operator" });
  const leaked = await connect({ dir: mesh.dir, token });
  onTestFinished(() => leaked.close());
  writeFileSync(join(mesh.root, "script"), "echo hello");
  const script = () => mesh.client.run("a", "cmd.script", { args: [join(mesh.root, "script")], requestId: "once" });
  const stored = await only(script());
  const chatty = await running("a", `${gate.wait}; seq 500000; sleep 600`);
  const removed = await running("b", "sleep 600");
  const rollout = sh(mesh, "*", `${gate.wait}; echo done`, { batch: 1 });
  await rollout.id;

  await cap(1);
  await expect(mesh.client.run("a", "test.ping").id).rejects.toMatchObject(full);
  await expect(mesh.client.run("a", "cmd.script", { args: [join(mesh.root, "script")] }).id).rejects.toMatchObject(
    full,
  );
  await expect(mesh.client.contexts.add("c", "ssh://127.0.0.1", { gateway: "a" })).rejects.toMatchObject(full);
  expect(await only(script())).toEqual(stored);
  await mesh.services.get("all")?.stop("SIGKILL");
  await mesh.startService("all");

  gate.open();
  expect((await rollout.results()).map(({ stdout }) => stdout)).toEqual(["done\n", "done\n"]);
  await chatty.cancel();
  expect(await only(chatty)).toMatchObject({ status: "cancelled", truncated: true });
  const followed = await mesh.muster("job", "watch", await chatty.id, "--follow");
  expect(followed.stderr.match(/a: the mesh has no room for more of its output/g)).toHaveLength(1);
  await mesh.client.tokens.revoke("leaked");
  await expect(leaked.jobs()).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  expect((await mesh.muster("remove", "b", "--yes")).code).toBe(0);
  expect([(await only(removed)).status, (await mesh.agents.get("b")?.finished)?.code]).toEqual(["lost", 3]);
  expect((await mesh.muster("audit", "--limit", "5")).stdout).toMatch(/RemoveMembers.*RevokeToken/s);
});

test("large output waits on its agent while Redis is full, and none is lost", async () => {
  const { mesh, cap, sizeOf, running } = await start({ agents: ["a"] });
  const [gate, ended] = [new Marker(mesh), new Marker(mesh)];
  const large = await running("a", `${gate.wait}; head -c 3000000 /dev/zero; ${ended.add()}`);
  const small = await running("a", `${ended.wait}; sleep 1; echo small`);
  await cap(1);
  gate.open();
  expect((await only(small)).stdout).toBe("small\n");
  expect(await sizeOf(`muster:{job-result}:job:${await large.id}:payloads`)).toBeLessThan(
    2 * limits.reservedOutputBytes,
  );

  await cap(0);
  const { status, stdout, truncated } = await only(large);
  expect([status, stdout?.length, truncated]).toEqual(["succeeded", 3_000_000, undefined]);
});

test("a Redis that one job's own output has filled recovers by itself", async () => {
  const { mesh, cap, untilWorking } = await start({ agents: ["a"], serve: ["--retention", "1s"] });
  await cap(8 * MiB);
  const result = await only(sh(mesh, "a", "head -c 16000000 /dev/zero; exit 4"));
  expect([result.exitCode, result.truncated]).toEqual([4, true]);
  expect(result.stdout?.length).toBeLessThan(9 * MiB);
  await untilWorking();
});

test("no log keeps Redis full", async () => {
  const { mesh, cap, sizeOf, untilWorking } = await start({ agents: ["a"], serve: ["--retention", "1s"] });
  // All three grow first, as they may have under an earlier release.
  for (let i = 0; i < 25; i++) {
    await only(mesh.client.run("a", "test.ping", { labels: largestLabels(i) }));
    await mesh.client.label("a", largestLabels(i));
  }
  const long = "a or ".repeat(190);
  for (let i = 0; i < 40; i++)
    await Promise.all(Array.from({ length: 50 }, () => mesh.client.label(`${long}a`, { k0: "x".repeat(990) })));
  const logs = ["muster:{job-result}:changes", "muster:{context}:changes", "muster:{context}:audit"];
  for (const log of logs) expect(await sizeOf(log)).toBeGreaterThan(2.2 * MiB);

  const auditBytes = await sizeOf(logs[2]);

  await cap(8 * MiB);
  for (const log of logs.slice(0, 2)) await until(`${log} to shrink`, async () => (await sizeOf(log)) < 1.1 * MiB);
  await untilWorking();
  expect(await sizeOf(logs[2])).toBeGreaterThan(1.9 * MiB);

  // Only now is the audit log itself in the way.
  await cap(auditBytes + MiB);
  await untilWorking();
  await until("the warning", () => mesh.logs.includes("the audit log is full"));
  expect(await sizeOf(logs[2])).toBeLessThan(auditBytes);
}, 240_000);
