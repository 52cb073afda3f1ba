import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { jsonLines, scratchDir, startMuster } from "../support/muster.ts";
import { freePort } from "../support/network.ts";
import { cleanEnv, isRunning, until } from "../support/process.ts";

async function setUp() {
  const root = scratchDir();
  // Longer than the path of a unix socket may be, and in need of quoting.
  const dir = join(root, `it's a ${"long ".repeat(20)}#name`);
  const port = String(await freePort());
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 3 }));
  return {
    dir,
    port,
    muster: (...args: string[]) => startMuster([...args, "--dir", dir]).finished,
    async dev() {
      const dev = startMuster(["dev", "--agents", "2", "--port", port, "--dir", dir], {
        env: cleanEnv({ TEST_FAMILY: root, TMPDIR: root }),
      });
      onTestFinished(async () => void (await dev.stop()));
      await dev.prints(/^ready/m);
      return dev;
    },
    /** Every process that descends from `muster dev`. Redis overwrites its environment, but stays in its folder. */
    family: () =>
      readdirSync("/proc")
        .map(Number)
        .filter((pid) => {
          try {
            return (
              isRunning(pid) &&
              (readFileSync(`/proc/${pid}/environ`, "utf8").includes(`TEST_FAMILY=${root}`) ||
                readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(root))
            );
          } catch {
            return false;
          }
        }),
  };
}

test("leaves no process behind, not even a running command", async () => {
  const { dev, muster, family } = await setUp();
  const running = await dev();
  await muster("sh", "*", "--async", "sleep 300");
  await until(
    "both commands",
    async () => jsonLines((await muster("job", "list", "--json")).stdout)[0].counts.running === 2,
  );
  expect(family().length).toBeGreaterThanOrEqual(8);

  expect((await running.stop("SIGINT")).code).toBe(0);
  await until("its processes to go", () => family().length === 0, 5000);
});

test("has the same members, jobs and tokens after kill -9", async () => {
  const { dev, muster, family } = await setUp();
  const first = await dev();
  await muster("label", "dev-1", "kept=yes");
  await muster("token", "create", "api", "--name", "kept", "--role", "viewer");
  await muster("sh", "*", "echo kept");
  const state = async () => [
    jsonLines((await muster("agents", "--json")).stdout).map(({ id, online, labels }) => ({ id, online, labels })),
    (await muster("job", "list")).stdout,
    (await muster("token", "list")).stdout,
  ];
  const before = await state();
  expect(before[0]).toHaveLength(2);

  await first.stop("SIGKILL");
  await until("its processes to go", () => family().length === 0);
  await dev();
  expect(await state()).toEqual(before);
  expect((await muster("run", "*", "test.ping")).code).toBe(0);
});

test("refuses a folder or a port that is in use, and a real mesh's folder", async () => {
  const { dev, muster, dir, port } = await setUp();
  await dev();
  expect((await muster("dev", "--port", "0")).stderr).toContain("already running");
  expect((await startMuster(["dev", "--port", port, "--dir", `${dir}2`]).finished).stderr).toContain(
    "address already in use",
  );
  await startMuster(["init", "--host", "mesh.example.com", "--dir", `${dir}3`]).finished;
  expect((await startMuster(["dev", "--port", "0", "--dir", `${dir}3`]).finished).stderr).toContain("did not make");
});
