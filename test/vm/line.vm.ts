// The life of an agent that the line installs on a bare machine. Each test begins where the one before it ended.
import { version } from "@muster/protocol";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { only, sh } from "../support/fixtures.ts";
import { addRelease, broken } from "../support/releases.ts";
import { TestMesh } from "../support/test-mesh.ts";
import { printJournal, unitState } from "./units.ts";
import { patienceMs, Vm } from "./vm.ts";

let mesh: TestMesh;
let vm: Vm;

beforeAll(async () => {
  mesh = await TestMesh.start({ web: true, serve: ["--grace", "10m"] });
  vm = await Vm.boot(mesh);
  await addRelease(mesh, "1.0.0", { carriesNode: true });
  await addRelease(mesh, "2.0.0", { carriesNode: true, ...broken.crashes });
  await addRelease(mesh, "2.0.1", { carriesNode: true, ...broken.cannotConnect });
});

beforeEach(({ onTestFailed }) => onTestFailed(() => printJournal(vm)));

afterAll(async () => {
  await vm?.stop();
  await mesh?.stop();
});

const newLine = async () => (await mesh.muster("token", "create", "join", "--install")).stdout.trim();
const run = (script: string, id = "vm") => only(sh(mesh, id, script));
const upgrade = (to: string, trialMs = patienceMs) => only(mesh.client.upgrade("vm", { version: to, trialMs }));
const runningVersion = async () => (await only(mesh.client.run("vm", "facts.get", { args: ["muster_version"] }))).value;

/** Does something while a command runs, and sees that the command ran once, to its end. */
async function underCommand<Value>(name: string, act: () => Promise<Value>): Promise<Value> {
  const result = run(
    `echo before; echo started >>/root/${name}; until [ -e /root/${name}.go ]; do sleep 1; done; echo after`,
  );
  await vm.until(`test -s /root/${name}`);
  const value = await act();
  expect(await vm.sh(`touch /root/${name}.go; cat /root/${name}`)).toBe("started");
  expect(await result).toMatchObject({ status: "succeeded", stdout: "before\nafter\n" });
  return value;
}

test("the line makes a member of the machine from the mesh's own release, and changes nothing the second time", async () => {
  const line = await newLine();
  expect((await vm.sh(line)).split("\n").slice(1)).toEqual([
    "joined the mesh as vm",
    `installed muster ${version} in /opt/muster-agent`,
    "keeps its identity in /var/lib/muster-agent, and its settings in /etc/muster/agent.env",
    "runs it as /etc/systemd/system/muster-agent.service, which starts at boot",
    "vm is online",
    "to undo all this: /opt/muster-agent/current/bin/muster agent uninstall",
  ]);
  expect((await run("id -u; cat /proc/self/cgroup")).stdout).toBe("0\n0::/system.slice/muster-agent.service\n");
  const unit = await unitState(vm, "muster-agent");
  expect(await vm.sh(line)).toContain("vm is online");
  expect(await unitState(vm, "muster-agent")).toEqual({ ...unit, UnitFileState: "enabled", NRestarts: "0" });
});

test("a command outlives `systemctl restart`", () =>
  underCommand("restart", () => vm.sh("systemctl restart muster-agent")));

test("a good upgrade succeeds under a command, and the new version starts after a power cut", async () => {
  expect((await underCommand("good", () => upgrade("1.0.0"))).value).toMatchObject({ from: version, version: "1.0.0" });
  await vm.cutPower();
  expect(await runningVersion()).toBe("1.0.0");
});

test("a release that crashes, and one that cannot connect, are put back under a command", async () => {
  const results = await underCommand("broken", async () => [await upgrade("2.0.0"), await upgrade("2.0.1", 60_000)]);
  expect(results).toMatchObject([
    {
      reason: "upgrade_rolled_back",
      error: expect.stringMatching(/^1.0.0 is back, since 2.0.0 exited with 1.*a fault at start/),
    },
    {
      reason: "upgrade_rolled_back",
      error: expect.stringMatching(/^1.0.0 is back, since 2.0.1 was not connected within 1m/),
    },
  ]);
  expect(await runningVersion()).toBe("1.0.0");
});

test("a power cut during a trial brings back the old version", async () => {
  const result = upgrade("2.0.1");
  await vm.until("test -L /opt/muster-agent/trial; sync");
  await vm.cutPower();
  expect(await result).toMatchObject({
    reason: "upgrade_rolled_back",
    error: expect.stringContaining("was interrupted"),
  });
  expect(await runningVersion()).toBe("1.0.0");
});

test("going down a version works", async () => {
  expect((await upgrade(version)).status).toBe("succeeded");
  expect(await vm.sh("readlink /opt/muster-agent/current")).toBe(`versions/${version}`);
});

test("undoing it leaves no file and no unit", async () => {
  await vm.sh("/opt/muster-agent/current/bin/muster agent uninstall");
  expect(await unitState(vm, "muster-agent")).toMatchObject({ LoadState: "not-found", MainPID: "0" });
  expect(await vm.sh("find /opt /etc /var/lib -path '*muster*' ! -type d")).toBe("");
});

test("a user who is not root gets an agent in its home folder", async () => {
  await vm.sh("useradd --create-home ann");
  expect(await vm.sh(`su - ann <<'END'\n${await newLine()} --id ann\nEND`)).toContain("ann is online");
  expect((await run("id -un", "ann")).stdout).toBe("ann\n");
});
