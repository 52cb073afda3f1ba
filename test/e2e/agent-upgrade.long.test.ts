import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { version } from "@muster/protocol";
import { beforeAll, expect, test } from "vitest";
import { Marker, only, sh, sharedMesh } from "../support/fixtures.ts";
import { agentProcess, InstalledAgent } from "../support/installed-agent.ts";
import { Process, until } from "../support/process.ts";
import { uses } from "../support/programs.ts";
import { addRelease, broken, makeRelease } from "../support/releases.ts";
import { sshMember } from "../support/ssh-member.ts";
import { contentPath } from "../support/stored-files.ts";

await uses("curl", "python3", "ssh", "sshd");

// A trial that fails lasts far longer than this grace, and still no run is lost.
const mesh = sharedMesh({ web: true, serve: ["--grace", "2s"] });
sshMember(mesh, "far");

beforeAll(async () => {
  for (const each of [version, "1.0.0"]) await addRelease(mesh(), each);
});

const versionOf = async (id: string) => (await mesh().client.members(id)).members[0]?.version;

test("upgrades in stages and goes down again, while commands go on and jobs keep arriving", async () => {
  const agents = await Promise.all(["web-1", "web-2"].map((id) => InstalledAgent.start(mesh(), id)));
  const [gate, started, pinged] = [new Marker(mesh()), new Marker(mesh()), new Marker(mesh())];
  const command = sh(mesh(), "web-*", `echo before; ${started.add()}; ${gate.wait}; echo after; exit 7`);
  await started.untilLines(2);
  expect((await mesh().muster("upgrade", "web-*", "--to", "1.0.0", "--check")).stdout).toContain(
    `changed: from ${version} to 1.0.0`,
  );
  expect(readdirSync(agents[0].path("versions"))).toEqual([version]);

  const upgrade = mesh().spawn("upgrade", "web-*", "--to", "1.0.0", "--canary", "web-2");
  let jobs = 0;
  for (; upgrade.running; jobs++)
    expect((await only(sh(mesh(), "web-2", `${pinged.add()}; sleep 0.1`))).status).toBe("succeeded");
  expect(pinged.lines).toHaveLength(jobs);
  expect(await upgrade.finished).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`changed: from ${version} to 1.0.0`),
  });
  for (const agent of agents)
    expect([agent.version, await versionOf(agent.id), readdirSync(agent.path("versions"))]).toEqual([
      "1.0.0",
      "1.0.0",
      [version, "1.0.0"],
    ]);
  expect((await mesh().muster("status")).stdout).toContain("2 agents of 1.0.0");

  expect((await only(mesh().client.upgrade("web-1"))).value).toMatchObject({ changed: true, from: "1.0.0", version });
  expect((await only(mesh().client.upgrade("web-1"))).value).toMatchObject({ changed: false, version });
  gate.open();
  const result = { status: "failed", exitCode: 7, stdout: "before\nafter\n" };
  expect(await command.results()).toMatchObject([result, result]);
  expect(started.lines).toHaveLength(2);
});

test("a release that is broken in any way is put back, and its run fails with the reason", async () => {
  const outcomes = await Promise.all(
    Object.entries(broken).map(async ([name, options], i) => {
      const agent = await InstalledAgent.start(mesh(), name);
      await addRelease(mesh(), `2.0.${i}`, options);
      const [gate, started] = [new Marker(mesh()), new Marker(mesh())];
      const command = sh(mesh(), name, `${started.add()}; ${gate.wait}; echo went on`);
      await started.untilLines();
      const trialMs = ["hangs", "cannotConnect"].includes(name) ? 10_000 : undefined;
      const { status, reason, error } = await only(mesh().client.upgrade(name, { version: `2.0.${i}`, trialMs }));
      expect([status, reason, agent.version, await versionOf(name)]).toEqual([
        "failed",
        "upgrade_rolled_back",
        version,
        version,
      ]);
      gate.open();
      expect((await only(command)).stdout).toBe("went on\n");
      return [name, error?.replace(`${version} is back, since 2.0.${i} `, "")];
    }),
  );
  expect(Object.fromEntries(outcomes)).toEqual({
    crashes: expect.stringMatching(/^exited with 1; it said: .*a fault at start/),
    crashesLater: "was killed by SIGSEGV",
    hangs: "was not connected within 10s",
    cannotConnect: expect.stringMatching(/^was not connected within 10s/),
    cannotRunCommands: expect.stringMatching(/^exited with 3; it said: .*it cannot run a command/),
  });
});

test("what can be seen beforehand is refused, with no restart, and stops the rollout at its canary", async () => {
  const agent = await InstalledAgent.start(mesh(), "picky");
  const before = agent.pids(agentProcess);
  const upgrade = (to: string) => only(mesh().client.upgrade("picky", { version: to }));
  await addRelease(mesh(), "3.0.0", { files: { "lib/node": "#!/bin/sh\necho 'no libatomic.so.1' >&2; exit 127" } });
  await addRelease(mesh(), "3.0.1", { arch: process.arch === "x64" ? "arm64" : "x64" });
  expect(await upgrade("3.0.0")).toMatchObject({
    reason: "upgrade_refused",
    error: expect.stringMatching(/does not start.*no libatomic/),
  });
  expect(await upgrade("3.0.1")).toMatchObject({
    reason: "upgrade_refused",
    error: expect.stringContaining("no archive of 3.0.1"),
  });

  const { sha256, size } = await addRelease(mesh(), "3.0.2");
  writeFileSync(contentPath(mesh(), sha256), Buffer.alloc(size));
  expect(await upgrade("3.0.2")).toMatchObject({ status: "failed", error: expect.stringContaining("damaged") });

  await mesh().startAgent("waiting");
  const results = await mesh().client.upgrade("picky or waiting", { version: "3.0.0", canary: "picky" }).results();
  expect(results.map(({ reason }) => reason)).toEqual(["upgrade_refused", "rollout_stopped"]);
  await mesh().muster("remove", "waiting");
  expect([agent.pids(agentProcess), readdirSync(agent.path("versions"))]).toEqual([before, [version]]);
});

test("going down is refused if the agent's folder has a newer format", async () => {
  await addRelease(mesh(), "4.0.0", { folderFormat: 2 });
  await InstalledAgent.start(mesh(), "newer", "4.0.0");
  expect(await only(mesh().client.upgrade("newer"))).toMatchObject({
    reason: "upgrade_refused",
    error: `this agent's folder has format 2, and ${version} reads none past 1`,
  });
});

test("an upgrade waits for a run that a restart would cut short, can be cancelled until then, and allows no second", async () => {
  const agent = await InstalledAgent.start(mesh(), "gateway");
  const [gate, started] = [new Marker(mesh()), new Marker(mesh())];
  const onContext = sh(mesh(), "far", `${started.add()}; ${gate.wait}; echo whole`);
  await started.untilLines();
  const upgrade = () => mesh().client.upgrade("gateway", { version: "1.0.0" });
  const fetched = () => until("the release to be fetched", () => existsSync(join(agent.root, "versions/1.0.0")));

  const first = upgrade();
  await fetched();
  expect((await only(upgrade())).error).toBe("another upgrade of this agent is under way");
  await first.cancel();
  expect([(await only(first)).status, agent.has("next")]).toEqual(["cancelled", false]);

  const second = upgrade();
  await second.id;
  gate.open();
  expect([(await only(onContext)).stdout, (await only(second)).status]).toEqual(["whole\n", "succeeded"]);
});

test.each([
  ["deb", "a package manager owns this agent: upgrade it with `apt install"],
  ["rpm", "a package manager owns this agent: upgrade it with `dnf install"],
])("an agent from a %s says how to upgrade it", async (kind, advice) => {
  const archive = makeRelease(mesh().root, version, { files: { "lib/package-manager": `${kind}\n` } });
  execFileSync("tar", ["-xzf", archive, "-C", dirname(archive)]);
  const args = ["agent", "--dir", mesh().agentDir(kind), "--id", kind, "--join", mesh().joinToken];
  const agent = mesh().track(new Process(join(dirname(archive), "muster/bin/muster"), args));
  await agent.prints(/"connected"/);
  expect(await only(mesh().client.upgrade(kind, { version: "1.0.0" }))).toMatchObject({
    reason: "upgrade_refused",
    error: expect.stringContaining(advice),
  });
  await agent.stop();
});
