import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { coreServiceNames } from "@muster/protocol";
import { expect, onTestFinished, test } from "vitest";
import { sharedMesh } from "../support/fixtures.ts";
import { startMuster } from "../support/muster.ts";
import { freePort } from "../support/network.ts";
import { cleanEnv } from "../support/process.ts";

const mesh = sharedMesh({ split: true });

async function serveFile(env: NodeJS.ProcessEnv) {
  const base = {
    MUSTER_DIR: mesh().dir,
    MUSTER_REDIS: mesh().redis.url,
    MUSTER_LISTEN: `127.0.0.1:${await freePort()}`,
  };
  const service = startMuster(["serve", "file"], { env: cleanEnv({ ...base, ...env }) });
  onTestFinished(async () => void (await service.stop()));
  return service;
}

test.each([
  ["false", false],
  ["0", false],
  ["", false],
  ["true", true],
])("takes MUSTER_DEBUG_SOCKET=%s at its word", async (value, on) => {
  rmSync(join(mesh().dir, "file/debug"), { recursive: true, force: true });
  await (await serveFile({ MUSTER_DEBUG_SOCKET: value, MUSTER_GRACE: "" })).prints(/listening/);
  expect(existsSync(join(mesh().dir, "file/debug/grpc.sock"))).toBe(on);
});

test.each([
  [{ MUSTER_REDIS: "localhost:6379" }, /must look like redis:/],
  [{ MUSTER_REDIS: "" }, /say where Redis is/],
  [{ MUSTER_DIR: "/nowhere" }, /run `muster init` first/],
])("says what is wrong with %j", async (env, message) => {
  expect((await (await serveFile(env)).finished).stderr).toMatch(message);
});

test("says that its port is taken", async () => {
  const { stderr } = await (await serveFile({ MUSTER_LISTEN: mesh().address })).finished;
  expect(stderr).toBe(`muster: cannot listen on ${mesh().address}: address already in use\n`);
});

test("reports the health of all services at once", async () => {
  const peers = coreServiceNames
    .slice(0, 3)
    .flatMap((name) => [`--${name}-address`, `127.0.0.1:${mesh().ports[name]}`]);
  const { stdout } = await mesh().muster("health", ...coreServiceNames, "--listen", mesh().address, ...peers);
  expect(stdout).toBe(coreServiceNames.map((name) => `${name}: serving\n`).join(""));
});

test("init run again keeps the CA and the token, and a second mesh cannot take over its Redis", async () => {
  const credentials = () => readFileSync(join(mesh().dir, "client.json"), "utf8");
  const before = credentials();
  expect((await mesh().muster("init", "--host", mesh().address, "another.example.com")).code).toBe(0);
  expect(credentials()).toBe(before);

  const dir = join(mesh().root, "second");
  await startMuster(["init", "--host", "localhost", "--dir", dir]).finished;
  const second = startMuster([
    "serve",
    "context",
    "--dir",
    dir,
    "--redis",
    mesh().redis.url,
    "--listen",
    "127.0.0.1:0",
  ]);
  expect((await second.finished).stderr).toContain("holds a mesh with another CA");
});

test("an agent refuses an empty allow-list, rather than allow everything", async () => {
  const agent = startMuster(["agent", "--dir", mesh().agentDir("x"), "--join", mesh().joinToken], {
    env: cleanEnv({ MUSTER_ALLOW: "" }),
  });
  expect(await agent.finished).toMatchObject({ code: 2, stderr: expect.stringContaining("the allow-list is empty") });
});

test("takes Redis's password from a file, and never prints it", async () => {
  await mesh().redis.call("CONFIG", "SET", "requirepass", "right one");
  const path = join(mesh().root, "password");
  writeFileSync(path, "\ufeffright one\r\n");
  await (await serveFile({ MUSTER_REDIS_PASSWORD_FILE: path })).prints(/listening/);
  const { stderr } = await (await serveFile({ MUSTER_REDIS: mesh().redis.url.replace("//", "//:hunter2@") })).finished;
  expect([stderr.includes("wants another password"), stderr.includes("hunter2")]).toEqual([true, false]);
});
