import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { cacheFolder } from "./cache.ts";
import { findProgram } from "./find-program.ts";
import { findRedis, redis } from "./redis.ts";

let home: string;

beforeEach(async () => {
  home = await mkdtemp(join(tmpdir(), "muster-redis-"));
});

afterEach(async () => {
  vi.unstubAllEnvs();
  await rm(home, { recursive: true });
});

/** Starts the server and expects it to log that it is ready, under the pid that was spawned. */
async function expectToServe(executable: string): Promise<void> {
  const args = ["--port", "0", "--unixsocket", join(home, "socket"), "--dir", home, "--save", ""];
  const server = spawn(executable, args, { stdio: ["ignore", "pipe", "inherit"], timeout: 30_000 });
  const exited = once(server, "exit");
  let ready = "";
  for await (const line of createInterface(server.stdout)) {
    if (!/ready to accept connections/i.test(line)) continue;
    ready = line;
    server.kill();
  }
  await exited;
  expect(ready).toMatch(new RegExp(`^${server.pid}:M `));
}

test("finds a Redis whose pid is the one spawned", async () => {
  await expectToServe(await findRedis(() => {}));
});

test("fetches a working Redis into an empty cache whose path needs quoting", { timeout: 600_000 }, async () => {
  vi.stubEnv("XDG_CACHE_HOME", join(home, "it's a cache"));
  const executable = await findProgram({ ...redis, commands: [] }, () => {});
  expect(executable).toContain(home);
  await expectToServe(executable);
  expect(await readdir(join(cacheFolder(), "store"))).not.toContainEqual(expect.stringMatching(/^apt-/));
});

test("says what to install on a machine with no means to fetch it", async () => {
  vi.stubEnv("XDG_CACHE_HOME", home);
  vi.stubEnv("PATH", home);
  await expect(findRedis(() => {})).rejects.toMatchObject({
    code: "FAILED_PRECONDITION",
    message: expect.stringMatching(/sudo apt-get install redis-server.*dpkg is not installed.*conda-forge/),
  });
});

test.each([
  ["Redis server v=5.0.7 sha=00000000:0", false],
  ["Redis server v=6.0.16 sha=00000000:0", true],
  ["Redis server v=7.0.15 sha=00000000:0", true],
  ["Valkey server v=10.0.1 sha=00000000:0", true],
])("judges whether `%s` is new enough", (version, accepted) => {
  expect(redis.probe.prints?.test(version)).toBe(accepted);
});
