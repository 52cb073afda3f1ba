import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { createServer } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { only, sh } from "../support/fixtures.ts";
import { jsonLines } from "../support/muster.ts";
import { runToEnd, until } from "../support/process.ts";
import { outsideCertificate, startRedis } from "../support/servers.ts";
import { TestMesh } from "../support/test-mesh.ts";

async function start(layOut?: (mesh: TestMesh) => Promise<unknown>, agents: string[] = []): Promise<TestMesh> {
  const mesh = await TestMesh.start({ layOut, agents });
  onTestFinished(() => mesh.stop());
  return mesh;
}

/** The words after "ACL SETUSER" in the manual. */
const documentedUser = (/^ACL SETUSER ([^`]*)```/m.exec(readFileSync("docs/production.md", "utf8"))?.[1] ?? "")
  .trim()
  .split(/\s+/);

const setInfo = "+client|setinfo";

test("the manual's Redis user has every command that a script calls", async () => {
  const { stdout } = await runToEnd("grep", ["-rh", "--include=*.lua", "redis.p\\?call", "packages", "services"]);
  const calls = stdout.match(/redis\.p?call\([^,)]*/g) ?? [];
  const commands = new Set(calls.flatMap((call) => call.match(/(?<=')[A-Z]+(?=')/g) ?? []));
  const allowed = documentedUser.map((word) => word.replace(/^\+|\|.*/g, "").toUpperCase());
  expect(commands.size).toBeGreaterThan(30);
  expect([...commands].filter((command) => !allowed.includes(command))).toEqual([]);
});

test("the mesh works as the manual's Redis user, with a replica to wait for, and is refused nothing", async () => {
  const mesh = await start(
    async (mesh) => {
      mesh.redis = await startRedis(mesh, "master");
      await startRedis(mesh, "replica", () => ({ replicaof: ["127.0.0.1", mesh.redis.port] }));
      await until("the replica", async () => String(await mesh.redis.call("INFO")).includes("state=online"));
      await mesh.redis.call("ACL", "SETUSER", ...documentedUser.filter((word) => word !== setInfo));
      // Redis 7.0 does not know it.
      await mesh.redis.call("ACL", "SETUSER", "muster", setInfo).catch(() => {});
      const redis = ["--redis", `redis://muster:PASSWORD@127.0.0.1:${mesh.redis.port}/1`, "--redis-replicas", "1"];
      await mesh
        .spawn("serve", "--listen", mesh.address, "--retention", "2s", ...redis)
        .prints(/"publisher".*"listening"/);
    },
    ["a"],
  );
  writeFileSync(join(mesh.root, "script"), "echo 42");
  const { job, stdout } = await only(mesh.client.run("a", "cmd.script", { args: [join(mesh.root, "script")] }));
  expect(stdout).toBe("42\n");
  await until("it to expire", () =>
    mesh.client.job(job).then(
      () => false,
      ({ code }) => code === "NOT_FOUND",
    ),
  );
  expect((await only(sh(mesh, "a", "true", { batch: 1, sensitive: true }))).status).toBe("succeeded");
  await mesh.client.remove((await mesh.client.members("a")).members);
  expect(await mesh.redis.call("ACL", "LOG")).toEqual([]);
});

test("a Redis user that lacks a right gets one sentence, after a log that is all JSON", async () => {
  const mesh = await start();
  const users = {
    channels: ["~*", "resetchannels", "+@all", "-info"],
    keys: ["~other:*", "allchannels", "+@all"],
    commands: ["~*", "allchannels", "+@all", "-hmget"],
  };
  for (const [name, rules] of Object.entries(users)) {
    await mesh.redis.call("ACL", "SETUSER", name, "on", ">secret", ...rules);
    const url = `redis://${name}:secret@127.0.0.1:${mesh.redis.port}`;
    const { code, stderr } = await mesh.muster("serve", "context", "--listen", "127.0.0.1:0", "--redis", url);
    const lines = stderr.trimEnd().split("\n");
    expect([code, lines.pop()]).toEqual([
      3,
      expect.stringMatching(/^muster: the user of Redis at \S+ lacks a right \(/),
    ]);
    expect(jsonLines(lines.join("\n")).length > 0).toBe(name === "channels");
  }
});

test("a database that Redis lacks is never exchanged for database 0, at the start or later", async () => {
  const mesh = await start(async (mesh) => {
    mesh.redis = await startRedis(mesh, "redis");
    await mesh.redis.call("ACL", "SETUSER", "muster", "on", ">secret", "~*", "allchannels", "+@all");
    const redis = `redis://muster:secret@127.0.0.1:${mesh.redis.port}/1`;
    await mesh.spawn("serve", "--listen", mesh.address, "--redis", redis).prints(/"publisher".*"listening"/);
  });
  const at = `127.0.0.1:${mesh.redis.port}`;
  const refusals = {
    [`redis://${at}/99`]: /^muster: Redis at \S+ refuses the database that its URL names: .*out of range$/,
    [`redis://${at}/abc`]: /only a database's number may follow the port$/,
    [`redis://:p%zz@${at}`]: /write a percent sign as %25$/,
    [`redis+sentinel://:p%ff@${at}/main`]: /write a percent sign as %25$/,
  };
  for (const [url, sentence] of Object.entries(refusals)) {
    const { stderr } = await mesh.muster("serve", "context", "--listen", "127.0.0.1:0", "--redis", url);
    expect(stderr.trimEnd().split("\n").pop()).toMatch(sentence);
  }

  await mesh.redis.call("ACL", "SETUSER", "muster", "-select");
  await mesh.redis.call("CLIENT", "KILL", "USER", "muster");
  const refused = async () => Number(/NOPERM:count=(\d+)/.exec(String(await mesh.redis.call("INFO")))?.[1]);
  await until("the services to try again and again", async () => (await refused()) > 30);
  await mesh.redis.call("ACL", "SETUSER", "muster", "+select");
  await until("the mesh to be back", () => mesh.client.members("*"));
  expect(await mesh.redis.call("DBSIZE")).toBe(0);
});

test.each([
  ["rediss://localhost:PORT", "localhost"],
  ["rediss+sentinel://localhost:PORT/main", "localhost"],
  ["rediss+cluster://localhost:PORT", "localhost"],
  ["rediss://127.0.0.1:PORT", undefined],
])("%s names its server in the TLS handshake as %s", async (url, expected) => {
  const mesh = await start(async (mesh) => {
    mesh.redis = await startRedis(mesh, "redis");
    await mesh.startService("all");
  });
  const { ca, cert, key } = await outsideCertificate(mesh);
  const names = new Set<unknown>();
  const server = createServer({
    cert: readFileSync(cert),
    key: readFileSync(key),
    SNICallback: (name, done) => names.add(name) && done(null),
  });
  server.on("secureConnection", (socket) => names.add(socket.servername || undefined) && socket.destroy());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());

  const redis = url.replace("PORT", String((server.address() as AddressInfo).port));
  mesh.spawn("serve", "context", "--listen", "127.0.0.1:0", "--redis", redis, "--redis-ca-file", ca);
  await until("a handshake", () => names.size > 0);
  expect([...names]).toEqual([expected]);
});
