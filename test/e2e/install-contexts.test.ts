import { existsSync } from "node:fs";
import { join } from "node:path";
import { connect } from "@muster/client";
import { version } from "@muster/protocol";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { asAdmin, asAgent, dial } from "../support/callers.ts";
import { Marker, only, sh, sharedMesh } from "../support/fixtures.ts";
import { InstalledAgent } from "../support/installed-agent.ts";
import { uses } from "../support/programs.ts";
import { addRelease } from "../support/releases.ts";
import { Sshd } from "../support/sshd.ts";

await uses("python3", "ssh", "sshd");

// It has no HTTP gateway, since the archive travels with the job.
const mesh = sharedMesh({ agents: ["gw", "bystander"] });
let sshd: Sshd;

beforeAll(async () => {
  sshd = await Sshd.start(join(mesh().root, "sshd"));
  await addRelease(mesh(), version);
});
afterAll(() => sshd?.stop());

async function addContext(id: string) {
  const { user, port, identityFile, knownHostsFile } = sshd;
  const options = { identityFile, knownHostsFile, gateway: "gw", labels: { role: "db" } };
  await mesh().client.contexts.add(id, `ssh://${user}@127.0.0.1:${port}`, options);
  return { agent: new InstalledAgent(mesh(), id), before: await member(id) };
}

const member = async (id: string) => (await mesh().client.members(id)).members[0];

test("a context becomes an agent with its id, labels and history, and its run under way ends on its gateway", async () => {
  const { agent, before } = await addContext("db-1");
  const gate = new Marker(mesh());
  const earlier = sh(mesh(), "db-1", `${gate.wait}; echo over ssh`);
  await earlier.id;

  const { code, stdout } = await mesh().muster("install", "gw or db-1", "--", "--into", agent.root);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^db-1: succeeded\n.*db-1 is online/s)]);
  const after = await member("db-1");
  expect(after).toMatchObject({ uid: before.uid, labels: { role: "db" }, online: true, version });
  expect(after.context).toBeUndefined();
  gate.open();
  expect(await only(earlier)).toMatchObject({ status: "succeeded", stdout: "over ssh\n" });

  await mesh().agents.get("gw")?.stop();
  expect((await only(mesh().client.run("db-1", "facts.get", { args: ["muster_version"] }))).value).toBe(version);
  await mesh().startAgent("gw");
  expect((await mesh().client.history("db-1")).runs.map((run) => run.function)).toEqual([
    "facts.get",
    "agent.install",
    "cmd.run",
  ]);
  expect(await mesh().muster("install", "db-1")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("matches no ssh context"),
  });

  const entries = [];
  for await (const { action, who } of mesh().client.audit({ member: "db-1" })) entries.push(`${action} by ${who}`);
  expect(entries).toEqual(
    expect.arrayContaining(["RequestJoinToken by agent gw", expect.stringMatching(/^Join by token install-/)]),
  );
});

test("no other join takes a context's id, and only an administrator with no scope installs", async () => {
  const { agent } = await addContext("db-2");
  expect((await mesh().spawnAgent("db-2").finished).stderr).toContain("another machine already has the id db-2");
  for (const options of [
    { name: "operator", role: "operator" },
    { name: "scoped", role: "admin", scope: { target: "db-*" } },
  ] as const) {
    const other = await connect({ dir: mesh().dir, token: await mesh().client.tokens.createApi(options) });
    onTestFinished(() => other.close());
    await expect(other.install("db-2", { args: ["--into", agent.root] }).id).rejects.toMatchObject({
      code: "PERMISSION_DENIED",
    });
  }
  expect(existsSync(agent.root)).toBe(false);
});

test("the token goes only to the gateway that is installing, works once, and is bound to that context", async () => {
  const [{ before }, gate] = [await addContext("db-3"), new Marker(mesh())];
  await addContext("db-4");
  const ask = (id: string, jobId: string) =>
    dial(mesh(), asAgent(mesh(), id)).stub("AgentService").RequestJoinToken({ jobId, contextUid: before.uid });
  const denied = { code: "PERMISSION_DENIED" };
  const waiting = new Marker(mesh());
  const command = sh(mesh(), "db-3", `${waiting.add()}; until [ -e ${waiting.path}.end ]; do sleep 0.05; done`);
  await waiting.untilLines();
  await expect(ask("gw", await command.id)).rejects.toMatchObject(denied);
  await command.cancel();

  const hold = new Marker(mesh());
  await addRelease(mesh(), "1.0.1", { files: { "install.sh": `${gate.add()}; ${hold.wait}` } });
  const job = mesh().client.install("db-3", { version: "1.0.1" });
  await gate.untilLines();
  await expect(ask("bystander", await job.id)).rejects.toMatchObject(denied);
  const { secret, name } = await ask("gw", await job.id);
  expect((await mesh().client.tokens.list()).find((token) => token.name === name)).toMatchObject({
    usesLeft: 1,
    idPattern: "db-3",
  });
  hold.open();
  await only(job);
  await expect(ask("gw", await job.id)).rejects.toMatchObject(denied);

  const joinAs = (id: string) => mesh().spawnAgent(id, "--join", secret).finished;
  expect((await joinAs("db-4")).stderr).toContain("is for ids like db-3");
  await mesh().muster("remove", "db-3");
  await addContext("db-3");
  expect((await joinAs("db-3")).stderr).toContain("is for a context that has been removed");
});

test("a context whose agent never connects stays a context, and can be installed again", async () => {
  const { agent } = await addContext("db-5");
  await addRelease(mesh(), "6.6.6", { beforeAgent: 'process.env.MUSTER_FACTS = "/absent.json";' });
  const failed = await only(mesh().client.install("db-5", { version: "6.6.6", args: ["--into", agent.root] }));
  expect(failed).toMatchObject({ status: "failed", stderr: expect.stringContaining("the agent stopped: cannot read") });
  expect((await member("db-5")).context).toBeDefined();

  expect((await only(mesh().client.install("db-5", { args: ["--into", agent.root] }))).status).toBe("succeeded");
  expect((await member("db-5")).context).toBeUndefined();
});

test("contexts are not counted under a version, and an upgrade leaves them out, so that none passes as a canary", async () => {
  await addContext("db-6");
  await only(sh(mesh(), "db-6", "true"));
  const listing = dial(mesh(), asAdmin(mesh())).stub("ContextService").ListMembers({ target: "db-6 or gw" });
  expect(await listing).toMatchObject({ total: 2, agentsByVersion: { [version]: 1 } });
  expect((await mesh().client.upgrade("db-6 or gw").results()).map(({ agent }) => agent)).toEqual(["gw"]);
  await expect(mesh().client.upgrade("db-6 or gw", { canary: "db-6" }).id).rejects.toThrow(
    "matches none of the job's members",
  );
});
