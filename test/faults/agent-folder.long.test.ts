import { execFileSync } from "node:child_process";
import { mkdirSync, renameSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { returnedPathOf } from "../../packages/agent/src/command/exit.ts";
import { readRecord } from "../../packages/agent/src/supervisor/process-record.ts";
import { Marker, only, sh, sharedMesh, untilRun } from "../support/fixtures.ts";
import { isRunning, until } from "../support/process.ts";
import { program, uses } from "../support/programs.ts";

await uses("python3", "rsync");

// On a busy machine, an agent may take any time to start again.
const mesh = sharedMesh({ serve: ["--grace", "5m"] });
const impatientMesh = sharedMesh({ serve: ["--grace", "5s"] });

test.each([
  ["within the grace", false],
  ["once the run is lost", true],
])("a folder that is rolled back past a start, %s, gives lost and no second start", async (_when, isLate) => {
  const its = isLate ? impatientMesh() : mesh();
  const id = `restored-${isLate}`;
  const agent = await its.startAgent(id, "--max-runs", "1");
  const [dir, copy] = [`${its.agentDir(id)}/`, join(its.root, `copy-of-${id}/`)];
  const [gate, log] = [new Marker(its), new Marker(its)];
  const rsync = await program("rsync");
  execFileSync(rsync, ["-a", dir, copy]);

  // The run waits on the agent for the one slot. Orders come in turn, and the last needs no slot to fail.
  await untilRun(its, await sh(its, id, gate.wait).id, id, "running");
  const jobId = await sh(its, id, log.add()).id;
  await only(its.client.run(id, "test.nosuch"));
  its.services.get("all")?.signal("SIGSTOP");
  gate.open();
  await log.untilLines();
  await agent.stop();
  await its.services.get("all")?.stop("SIGKILL");
  execFileSync(rsync, ["-a", "--delete", copy, dir]);

  await its.startService("all");
  if (isLate) await untilRun(its, jobId, id, "lost");
  await its.startAgent(id);
  await until("the agent to work", async () => (await only(sh(its, id, "true"))).status === "succeeded");
  expect([await its.client.watch(jobId).results(), log.lines.length]).toMatchObject([[{ status: "lost" }], 1]);
});

test("a restore that forgets only a command's end gives lost, and not a claim that it was interrupted", async () => {
  const agent = await mesh().startAgent("stale");
  const [dir, copy] = [`${mesh().agentDir("stale")}/`, join(mesh().root, "copy-of-stale/")];
  const [started, gate] = [new Marker(mesh()), new Marker(mesh())];
  const job = sh(mesh(), "stale", `sleep 100 >/dev/null 2>&1 & ${started.add("$PPID $!")}; ${gate.wait}`);
  const [supervisor, daemon] = (await started.untilLines())[0].split(" ").map(Number);
  onTestFinished(() => void (daemon > 1 && isRunning(daemon) && process.kill(daemon)));
  await untilRun(mesh(), await job.id, "stale", "running");
  execFileSync(await program("rsync"), ["-a", dir, copy]);
  await agent.stop("SIGKILL");
  gate.open();
  await until("the supervisor to finish", () => !isRunning(Number(supervisor)));
  execFileSync(await program("rsync"), ["-a", "--delete", "--checksum", copy, dir]);
  await mesh().startAgent("stale");
  expect([(await only(job)).status, isRunning(daemon)]).toEqual(["lost", true]);
});

test("a folder that is restored under a running agent costs a command neither its life nor its exit code", async () => {
  await mesh().startAgent("live");
  const [dir, copy] = [`${mesh().agentDir("live")}/`, join(mesh().root, "copy-of-live/")];
  const [started, gate] = [new Marker(mesh()), new Marker(mesh())];
  execFileSync(await program("rsync"), ["-a", dir, copy]);
  const ending = sh(mesh(), "live", `${started.add()}; ${gate.wait}; exit 3`);
  const endless = sh(mesh(), "live", `${started.add()}; sleep 600`);
  await until("both to start", () => started.lines.length === 2);
  execFileSync(await program("rsync"), ["-a", "--delete", copy, dir]);
  await endless.cancel();
  expect((await only(endless)).status).toBe("cancelled");
  gate.open();
  expect(await only(ending)).toMatchObject({ status: "failed", exitCode: 3 });
});

test("a command is still followed, and can be cancelled, after a chmod of the folder and a restart", async () => {
  const agent = await mesh().startAgent("touched");
  const [started, gate] = [new Marker(mesh()), new Marker(mesh())];
  const ending = sh(mesh(), "touched", `${started.add()}; ${gate.wait}; echo end`);
  const endless = sh(mesh(), "touched", `${started.add()}; sleep 600`);
  await until("both to start", () => started.lines.length === 2);
  await agent.stop("SIGKILL");
  execFileSync("chmod", ["-R", "u+w", mesh().agentDir("touched")]);
  await mesh().startAgent("touched");
  await endless.cancel();
  expect((await only(endless)).status).toBe("cancelled");
  gate.open();
  expect(await only(ending)).toMatchObject({ status: "succeeded", stdout: "end\n" });
});

test("output that has gone from the disk makes the result truncated", async () => {
  const agent = await mesh().startAgent("short");
  const [started, gate] = [new Marker(mesh()), new Marker(mesh())];
  const job = sh(mesh(), "short", `${started.add("$PPID")}; ${gate.wait}; echo lost`);
  const [supervisor] = await started.untilLines();
  await agent.stop("SIGKILL");
  gate.open();
  await until("the supervisor to finish", () => !isRunning(Number(supervisor)));
  rmSync(join(mesh().agentDir("short"), "journal/runs", await job.id, "stdout"));
  await mesh().startAgent("short");
  expect(await only(job)).toMatchObject({ status: "succeeded", stdout: "", truncated: true });
});

test.each([
  ["Ansible", "gone", rmSync],
  ["Ansible", "cut short", (path) => truncateSync(path, 5)],
  ["JavaScript", "gone", rmSync],
])("a failure that a module in %s returned, and that is %s, gives lost", async (style, damage, spoil) => {
  const id = `${style}_${damage}`.toLowerCase().replace(" ", "_");
  const [started, gate] = [new Marker(mesh()), new Marker(mesh())];
  const wait = `${started.add()}; ${gate.wait}`;
  const path = join(mesh().root, `${id}.${style === "Ansible" ? "sh" : "js"}`);
  const inShell = `#!/bin/sh\n${wait}\necho '{"failed": true, "msg": "no"}'\n`;
  const inJavaScript = `import { execSync } from "node:child_process";
    export function fail() { execSync(${JSON.stringify(wait)}); throw new Error("no"); }`;
  writeFileSync(path, style === "Ansible" ? inShell : inJavaScript);
  expect(await mesh().muster("module", "add", path)).toMatchObject({ code: 0 });

  const agent = await mesh().startAgent(id);
  const job = mesh().client.run(id, style === "Ansible" ? id : `${id}.fail`);
  await started.untilLines();
  await agent.stop("SIGKILL");
  gate.open();
  const dir = join(mesh().agentDir(id), "journal/runs", await job.id);
  await until("its exit", () => readRecord(dir)?.exit);
  spoil(returnedPathOf(dir));
  await mesh().startAgent(id);
  expect(await only(job)).toMatchObject({
    status: "lost",
    reason: "record_lost",
    error: expect.stringContaining("what it returned"),
  });
});

test("output that the disk will not give back is cut short, and its run still ends", async () => {
  const agent = await mesh().startAgent("unreadable");
  const gate = new Marker(mesh());
  const job = sh(mesh(), "unreadable", `${gate.wait}; exit 3`);
  await untilRun(mesh(), await job.id, "unreadable", "running");
  const stdout = join(mesh().agentDir("unreadable"), "journal/runs", await job.id, "stdout");
  rmSync(stdout, { force: true });
  symlinkSync(stdout, stdout);
  gate.open();
  expect(await only(job)).toMatchObject({ exitCode: 3, truncated: true, error: expect.stringMatching(/not read all/) });
  expect(agent.running).toBe(true);
});

test("an agent that cannot read what it has run starts nothing, and goes on when it can", async () => {
  await mesh().startAgent("amnesia");
  const ended = join(mesh().agentDir("amnesia"), "journal/ended");
  const log = new Marker(mesh());
  renameSync(ended, `${ended}.away`);
  mkdirSync(ended);
  symlinkSync("young", join(ended, "young"));
  expect(await only(sh(mesh(), "amnesia", log.add()))).toMatchObject({
    status: "lost",
    error: expect.stringContaining("cannot read its journal"),
  });
  rmSync(ended, { recursive: true });
  renameSync(`${ended}.away`, ended);
  expect([(await only(sh(mesh(), "amnesia", "echo ok"))).stdout, log.lines]).toEqual(["ok\n", []]);
});

test("an agent whose record is missing from Redis keeps trying, and one that was removed exits", async () => {
  const agent = await mesh().startAgent("forgotten");
  const [member] = (await mesh().client.members("forgotten")).members;
  const record = await mesh().redis.call("HGET", "muster:{context}:members", member.uid);
  await mesh().services.get("all")?.stop("SIGKILL");
  await mesh().redis.call("HDEL", "muster:{context}:members", member.uid);
  await mesh().startService("all");
  await agent.prints(/trying again: the mesh has no record of this machine/);
  await mesh().redis.call("HSET", "muster:{context}:members", member.uid, record);
  await until("it to be back", () => agent.stderr.match(/"connected"/g)?.length === 2);

  await agent.stop();
  await mesh().client.remove([member]);
  expect(await mesh().spawnAgent("forgotten").finished).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("removed from the mesh"),
  });
});
