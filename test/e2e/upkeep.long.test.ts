import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "@muster/client";
import { expiryOf } from "@muster/transport";
import { describe, expect, onTestFinished, test } from "vitest";
import { asAgent, asService } from "../support/callers.ts";
import { Marker, only, sh, sharedMesh } from "../support/fixtures.ts";
import { Process, runToEnd, until } from "../support/process.ts";
import { TestMesh } from "../support/test-mesh.ts";

test("short certificates renew themselves under a job, and one that has expired needs a token", async () => {
  const mesh = await TestMesh.start({ agents: ["on", "off"], init: ["--certificate-ttl", "15s"] });
  onTestFinished(() => mesh.stop());
  await mesh.client.label("off", { kept: "yes" });
  await mesh.agents.get("off")?.stop();
  const gate = new Marker(mesh);
  const job = sh(mesh, "on", `${gate.wait}; echo done`);
  const certificates = [
    asAgent(mesh, "on"),
    asAgent(mesh, "off"),
    asService(mesh, "publisher"),
    asService(mesh, "context"),
  ];
  const lastMs = Math.max(...certificates.map(({ identity }) => expiryOf(identity.cert).getTime()));
  await until("the first certificates to expire", () => Date.now() > lastMs + 1000);
  gate.open();
  expect((await only(job)).stdout).toBe("done\n");
  expect(mesh.agents.get("on")?.stderr.match(/"msg":"connected"/g)).toHaveLength(1);
  writeFileSync(join(mesh.root, "new"), "over new connections");
  expect((await mesh.muster("push", "on", join(mesh.root, "new"), join(mesh.root, "copy"))).code).toBe(0);

  await mesh.client.tokens.revoke((await mesh.client.tokens.list()).find(({ kind }) => kind === "join")?.name ?? "");
  expect((await mesh.spawnAgent("off").finished).stderr).toMatch(/certificate expired at .*--join and a new token/);
  await mesh.startAgent("off", "--join", await mesh.client.tokens.createJoin());
  expect((await mesh.client.members("off")).members).toMatchObject([{ online: true, labels: { kept: "yes" } }]);
});

describe("a mesh in use", () => {
  const mesh = sharedMesh({ agents: ["a"] });

  async function restart(between: () => unknown): Promise<void> {
    await mesh().services.get("all")?.stop();
    await between();
    await mesh().startService("all");
    await mesh().client.close();
    mesh().client = await connect({ dir: mesh().dir });
  }

  test("agents say their release and what they can do", async () => {
    const { version } = JSON.parse(readFileSync("package.json", "utf8"));
    expect((await mesh().client.members("a")).members).toMatchObject([
      { version, features: expect.arrayContaining(["check", "modules"]) },
    ]);
  });

  test("the agent's archive runs with no Node on PATH", async () => {
    const [archive, bin] = [join(mesh().root, "agent.tar.gz"), join(mesh().root, "bin")];
    expect((await runToEnd(process.execPath, ["scripts/pack-agent.js", "--built", "--out", archive])).code).toBe(0);
    execFileSync("tar", ["-xzf", archive, "-C", mesh().root]);
    mkdirSync(bin);
    const tools = execFileSync("sh", [
      "-c",
      "for tool in setpriv dirname readlink flock mkfifo cat sleep; do command -v $tool; done",
    ]);
    for (const path of [...String(tools).trim().split("\n"), join(mesh().root, "muster/bin/muster")])
      symlinkSync(path, join(bin, path.split("/").at(-1)));
    const args = ["agent", "--dir", mesh().agentDir("packed"), "--id", "packed", "--join", mesh().joinToken];
    const agent = mesh().track(new Process("muster", args, { env: { PATH: bin } }));
    await agent.prints(/"connected"/);
    const { stdout } = await only(sh(mesh(), "packed", "command -v node || readlink /proc/$PPID/exe"));
    expect(stdout).toBe(`${join(mesh().root, "muster/lib/node")}\n`);
    const status = await runToEnd("muster", ["status", "--dir", mesh().agentDir("packed")], { env: { PATH: bin } });
    expect(status).toMatchObject({ stdout: expect.stringMatching(/^ok +agent /m), stderr: "" });
    await agent.stop();
  });

  test("a reinstalled machine takes its id back once that has been removed", async () => {
    await (await mesh().startAgent("b")).stop();
    rmSync(mesh().agentDir("b"), { recursive: true });
    expect((await mesh().spawnAgent("b").finished).stderr).toContain("free it with `muster remove b`");
    await mesh().muster("remove", "b");
    const agent = await mesh().startAgent("b");
    expect((await only(mesh().client.run("b", "test.ping"))).value).toBe(true);
    await agent.stop();
  });

  test("a backup restores members, jobs and files, and nothing that has run since runs again", async () => {
    const backup = join(mesh().root, "backup");
    const ran = new Marker(mesh());
    const sha256 = await mesh().client.upload(Buffer.from("kept"));
    const { job } = await only(sh(mesh(), "a", "echo before", { sensitive: true }));
    await mesh().redis.call("SAVE");
    cpSync(join(mesh().redis.dir, "dump.rdb"), join(backup, "dump.rdb"));
    cpSync(mesh().dir, join(backup, "mesh"), { recursive: true });
    await only(sh(mesh(), "a", ran.add(), { requestId: "since" }));

    await restart(async () => {
      await mesh().redis.process.stop("SIGKILL");
      for (const dir of [mesh().redis.dir, mesh().dir]) rmSync(dir, { recursive: true });
      cpSync(join(backup, "mesh"), mesh().dir, { recursive: true });
      cpSync(join(backup, "dump.rdb"), join(mesh().redis.dir, "dump.rdb"));
      await mesh().redis.start({ appendonly: "no" });
      await mesh().redis.call("CONFIG", "SET", "appendonly", "yes");
    });
    expect((await only(mesh().client.watch(job))).stdout).toBe("before\n");
    const path = join(mesh().root, "restored");
    await only(
      mesh().client.run("a", "file.write", { args: [path], kwargs: { sha256 }, files: [sha256], waitOnlineMs: 30_000 }),
    );
    expect(readFileSync(path, "utf8")).toBe("kept");
    expect((await only(sh(mesh(), "a", ran.add(), { requestId: "since" }))).error).toContain("had already run");
    expect(ran.lines).toEqual(["a"]);
  });

  test("a lost administrator's token is replaced, and the old one stops working", async () => {
    const { token } = JSON.parse(readFileSync(join(mesh().dir, "client.json"), "utf8"));
    rmSync(join(mesh().dir, "client.json"));
    await restart(() => mesh().muster("replace", "admin-token"));
    expect((await mesh().client.tokens.list()).filter(({ role }) => role === "admin")).toHaveLength(1);
    const old = await connect({ dir: mesh().dir, token });
    await expect(old.members().finally(() => old.close())).rejects.toThrow("the token is unknown");
  });

  test("after the CA is replaced, an agent rejoins as the same member", async () => {
    const [{ uid }] = (await mesh().client.members("a")).members;
    await mesh().agents.get("a")?.stop();
    await restart(() => mesh().muster("replace", "ca", "--yes"));
    expect((await mesh().muster("status", "--dir", mesh().agentDir("a"))).stdout).toMatch(
      /FAILED +certificate +the server has another CA/,
    );
    mesh().joinToken = await mesh().client.tokens.createJoin();
    expect((await mesh().spawnAgent("a").finished).stderr).toContain("--rejoin if its CA was replaced");
    await mesh().startAgent("a", "--rejoin");
    expect((await mesh().client.members("a")).members).toMatchObject([{ uid, online: true }]);
  });
});
