import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { rootTestsWanted } from "../support/as-root.ts";
import { Marker, only, sh, untilRun } from "../support/fixtures.ts";
import { scratchDir } from "../support/muster.ts";
import { isRunning } from "../support/process.ts";
import { TestMesh } from "../support/test-mesh.ts";

/** Mounts a real file system of 2 MiB. */
function smallDisk(dir: string) {
  mkdirSync(dir, { recursive: true });
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=2m", "muster-test", dir]);
  onTestFinished(() => void execFileSync("umount", ["--lazy", dir]));
  const ballast = join(dir, "ballast");
  return {
    fill: () => expect(() => writeFileSync(ballast, Buffer.alloc(4e6))).toThrow(/ENOSPC/),
    free: () => rmSync(ballast),
  };
}

describe.runIf(rootTestsWanted)("a full disk", () => {
  test("on an agent fails runs clearly, keeps true exit codes, and damages nothing", async () => {
    const mesh = await TestMesh.start();
    onTestFinished(() => mesh.stop());
    const disk = smallDisk(mesh.agentDir("a"));
    await mesh.startAgent("a");
    const [gate, never] = [new Marker(mesh), new Marker(mesh)];
    const config = join(mesh.agentDir("a"), "app.conf");
    writeFileSync(config, "old");
    writeFileSync(`${gate.path}.big`, Buffer.alloc(3e6));
    expect((await only(mesh.client.push("a", `${gate.path}.big`, config))).error).toMatch(
      /app.conf: no space left on device$/,
    );
    expect(readFileSync(config, "utf8")).toBe("old");

    const running = sh(mesh, "a", `echo kept; ${gate.wait}; seq 100000; exit 9`);
    await untilRun(mesh, await running.id, "a", "running");
    for await (const { type } of running.events()) if (type === "output") break;
    disk.fill();
    expect(await only(sh(mesh, "a", never.add()))).toMatchObject({
      status: "failed",
      reason: "agent_disk",
      error: expect.stringMatching(/did not start: no space left on device$/),
    });
    gate.open();
    expect(await only(running)).toMatchObject({
      exitCode: 9,
      truncated: true,
      stdout: expect.stringMatching(/^kept\n1\n/),
      error: expect.stringContaining("no space left"),
    });

    disk.free();
    expect([(await only(sh(mesh, "a", "echo ok"))).stdout, never.lines]).toEqual(["ok\n", []]);
  });

  test("under Redis refuses new work clearly, and loses no result, old or under way", async () => {
    const redisDir = scratchDir();
    onTestFinished(() => rmSync(redisDir, { recursive: true }));
    const disk = smallDisk(redisDir);
    const mesh = await TestMesh.start({ agents: ["a"], redisDir });
    onTestFinished(() => mesh.stop());
    const gate = new Marker(mesh);
    const stored = await only(sh(mesh, "a", "echo stored"));
    const running = sh(mesh, "a", `${gate.wait}; seq 20000 | tee ${gate.path}.out`);
    await untilRun(mesh, await running.id, "a", "running");

    disk.fill();
    gate.open();
    // With `appendfsync always`, Redis exits rather than answer a write that it cannot keep.
    expect((await mesh.redis.process.finished).stdout).toContain("AOF write error");
    expect(await mesh.muster("run", "a", "test.ping")).toMatchObject({
      code: 3,
      stderr: expect.stringContaining("cannot reach Redis"),
    });

    disk.free();
    await mesh.redis.start();
    expect((await only(running)).stdout).toBe(readFileSync(`${gate.path}.out`, "utf8"));
    expect(await only(mesh.client.watch(stored.job))).toEqual(stored);
  });
});

describe.runIf(rootTestsWanted)("a journal that turns read-only", () => {
  /** An agent with one slot, in which a command waits to exit with 3. */
  async function commandUnderWay() {
    const mesh = await TestMesh.start();
    await mesh.startAgent("a", "--max-runs", "1");
    const [journal, started, gate] = [join(mesh.agentDir("a"), "journal"), new Marker(mesh), new Marker(mesh)];
    const job = sh(mesh, "a", `${started.add("$$")}; ${gate.wait}; exit 3`);
    const [pid] = await started.untilLines();
    await untilRun(mesh, await job.id, "a", "running");
    execFileSync("mount", ["--bind", "-o", "ro", journal, journal]);
    const restore = () => void spawnSync("umount", ["--lazy", journal]);
    onTestFinished(() => {
      restore();
      return mesh.stop();
    });
    return { mesh, job, gate, restore, pid: Number(pid) };
  }

  test.each(["its own agent", "the next agent"])("still gives the exit code to %s, and frees the slot", async (who) => {
    const { mesh, job, gate, restore } = await commandUnderWay();
    if (who === "the next agent") {
      await mesh.agents.get("a")?.stop("SIGKILL");
      await mesh.startAgent("a", "--max-runs", "1");
    }
    gate.open();
    expect(await only(job)).toMatchObject({ status: "failed", exitCode: 3 });
    expect((await only(sh(mesh, "a", "true"))).error).toMatch(/did not start: read-only file system$/);
    restore();
    expect((await only(sh(mesh, "a", "echo ok"))).stdout).toBe("ok\n");
  });

  test("still lets a run be cancelled", async () => {
    const { job, pid } = await commandUnderWay();
    await job.cancel();
    expect([(await only(job)).status, isRunning(pid)]).toEqual(["cancelled", false]);
  });
});
