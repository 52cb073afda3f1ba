import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { version } from "@muster/protocol";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { rootTestsWanted } from "../support/as-root.ts";
import { only, sh, sharedMesh } from "../support/fixtures.ts";
import { agentProcess, InstalledAgent, loopProcess } from "../support/installed-agent.ts";
import { Process, until } from "../support/process.ts";
import { uses } from "../support/programs.ts";
import { addRelease, broken } from "../support/releases.ts";

await uses("curl");

const mesh = sharedMesh({ web: true });

beforeAll(async () => {
  for (const each of [version, "1.0.0"]) await addRelease(mesh(), each);
  await addRelease(mesh(), "6.6.6", broken.crashesLater);
});

/**
 * The programs that an upgrade runs, in their order, and the files that it makes. A program is replaced by one that
 * waits, so that the kill falls there and nowhere else.
 */
const moments: Record<string, (agent: InstalledAgent) => unknown> = {
  unpacking: (agent) => agent.has("held"),
  syncing: (agent) => agent.has("held"),
  "about-to-try": (agent) => agent.has("held"),
  "on-trial": (agent) => agent.has("trial.log") && readFileSync(agent.path("trial.log"), "utf8").includes("connected"),
  committed: (agent) => agent.version === "1.0.0",
};
const heldPrograms: Record<string, string> = { unpacking: "tar", syncing: "sync", "about-to-try": "mv" };

async function installHeldAt(id: string, moment: string): Promise<InstalledAgent> {
  const [agent, name] = [new InstalledAgent(mesh(), id), heldPrograms[moment]];
  const bin = `${agent.root}-bin`;
  mkdirSync(bin, { recursive: true });
  await agent.install((await mesh().client.releases.installLine()).line, "", { PATH: `${bin}:${process.env.PATH}` });
  const hold = `rm "$0"; touch ${agent.path("held")}; while [ -e ${agent.path("held")} ]; do sleep 0.05; done`;
  if (name) writeFileSync(join(bin, name), `#!/bin/sh\n${hold}\nexec ${name} "$@"\n`, { mode: 0o755 });
  return agent;
}

const kills: Record<string, (agent: InstalledAgent) => void> = {
  agent: (agent) => agent.kill(agentProcess),
  // The loop that is killed is the one that has the lock. Its standby is another process.
  loop: (agent) => agent.kill(loopProcess, Number(readFileSync(agent.path("loop.pid"), "utf8"))),
  // As at a loss of power, after which the system starts the launcher.
  everything(agent) {
    agent.kill();
    mesh().track(new Process(agent.path("launcher"), ["loop"], { stdio: "ignore" }));
  },
};

test.each(Object.keys(kills))(
  "a kill of %s at any moment leaves a working agent, and a result that is true",
  async (victim) => {
    const outcomes = await Promise.all(
      Object.entries(moments).map(async ([moment, isReached]) => {
        const agent = await installHeldAt(`${victim}-${moment}`, moment);
        const job = mesh().client.upgrade(agent.id, { version: "1.0.0" });
        await until(moment, () => isReached(agent), 100_000);
        kills[victim](agent);
        rmSync(agent.path("held"), { force: true });
        const jobId = await job.id;
        // An agent that was killed may be away for longer than the grace, but its result comes.
        const { status, error } = await until("a true result", async () => {
          const result = await only(mesh().client.watch(jobId));
          return result.status === "lost" ? undefined : result;
        });
        expect((await only(sh(mesh(), agent.id, "echo works", { waitOnlineMs: 60_000 }))).stdout).toBe("works\n");
        expect((await mesh().client.members(agent.id)).members[0]?.version).toBe(agent.version);
        expect(status).toBe(agent.version === "1.0.0" ? "succeeded" : "failed");
        if (moment === "about-to-try") expect(error).toBeUndefined();
        return [moment, agent.version];
      }),
    );
    const isLoop = victim === "loop";
    expect(Object.fromEntries(outcomes)).toMatchObject({
      unpacking: isLoop ? "1.0.0" : version,
      syncing: isLoop ? "1.0.0" : version,
      "about-to-try": "1.0.0",
      committed: "1.0.0",
    });
  },
  240_000,
);

test("a broken release is put back even if the loop was killed during its trial", async () => {
  const agent = await InstalledAgent.start(mesh(), "twice-struck");
  const job = mesh().client.upgrade(agent.id, { version: "6.6.6" });
  await until("the trial", () => agent.has("trial"));
  kills.loop(agent);
  expect(await only(job)).toMatchObject({ reason: "upgrade_rolled_back" });
  expect((await only(sh(mesh(), agent.id, "echo works"))).stdout).toBe("works\n");
});

describe.runIf(rootTestsWanted)("on a small disk", () => {
  test("an upgrade that does not fit, or whose disk fills, fails and leaves nothing behind", async () => {
    const disk = join(mesh().root, "disk");
    mkdirSync(disk);
    execFileSync("mount", ["-t", "tmpfs", "-o", "size=100m", "test", disk]);
    onTestFinished(() => void execFileSync("umount", ["--lazy", disk]));
    const agent = new InstalledAgent(mesh(), "small", join(disk, "agent"));
    const bin = join(mesh().root, "small-bin");
    mkdirSync(bin);
    await agent.install((await mesh().client.releases.installLine()).line, "", { PATH: `${bin}:${process.env.PATH}` });
    const upgrade = () => only(mesh().client.upgrade("small", { version: "1.0.0" }));
    const filler = join(disk, "filler");

    const { bavail, bsize } = statfsSync(disk);
    writeFileSync(filler, Buffer.alloc(bavail * bsize - 2 ** 20));
    expect(await upgrade()).toMatchObject({
      reason: "agent_disk",
      error: expect.stringMatching(/needs .* which has .* free/),
    });

    rmSync(filler);
    writeFileSync(join(bin, "tar"), `#!/bin/sh\nrm "$0"; cat /dev/zero > ${filler} 2>&-\nexec tar "$@"\n`, {
      mode: 0o755,
    });
    expect(await upgrade()).toMatchObject({
      status: "failed",
      error: expect.stringContaining("No space left on device"),
    });
    expect(readdirSync(agent.path("versions"))).toEqual([version]);

    rmSync(filler);
    expect((await upgrade()).status).toBe("succeeded");
  });
});
