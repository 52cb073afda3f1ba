// The life of the agent's .deb on one machine. Each test begins where the one before it ended.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { only, sh } from "../support/fixtures.ts";
import { until } from "../support/process.ts";
import { TestMesh } from "../support/test-mesh.ts";
import { putPackages } from "./guest-packages.ts";
import { printJournal, unitState } from "./units.ts";
import { patienceMs, Vm } from "./vm.ts";

let mesh: TestMesh;
let vm: Vm;
let first: string;
let second: string;

beforeAll(async () => {
  mesh = await TestMesh.start({ serve: ["--grace", "10m"] });
  vm = await Vm.boot(mesh);
  [first] = await putPackages(vm, "deb", 1, "muster-agent");
  [second] = await putPackages(vm, "deb", 2, "muster-agent");
});

beforeEach(({ onTestFailed }) => onTestFailed(() => printJournal(vm)));

afterAll(async () => {
  await vm?.stop();
  await mesh?.stop();
});

const agent = () => unitState(vm, "muster-agent");
const run = (script: string) => only(sh(mesh, "vm", script, { timeoutMs: 2 * patienceMs, waitOnlineMs: patienceMs }));

/** Starts a command that counts its starts in /root/NAME, and ends once /root/NAME.go exists. */
async function startCommand(name: string) {
  const wait = `until [ -e /root/${name}.go ]; do sleep 1; done`;
  const result = run(`echo before; echo started >>/root/${name}; sync; ${wait}; echo after; exit 7`);
  await vm.until(`test -s /root/${name}; sync`);
  return { result, starts: () => vm.sh(`wc -l </root/${name}`) };
}

test("installing enables the unit, which does not start with no mesh to join", async () => {
  expect(await vm.sh(`dpkg --install ${first}`)).toContain("/etc/muster/agent.env");
  expect(await agent()).toMatchObject({ UnitFileState: "enabled", ActiveState: "inactive", NRestarts: "0" });
  expect(await vm.sh("cat /usr/lib/muster-agent/lib/package-manager")).toBe("deb");
});

test("with a join token, the agent joins and runs commands as root", async () => {
  await vm.sh(`
    install -m 600 /dev/null /etc/muster/agent.env
    echo MUSTER_JOIN=${mesh.joinToken} >/etc/muster/agent.env
    systemctl start muster-agent`);
  await until("the agent to join", async () => (await mesh.client.members("vm")).members[0]?.online, patienceMs);
  expect(await run('echo "$(id -u) $HOME [$MUSTER_JOIN]"; cat /proc/self/cgroup')).toMatchObject({
    status: "succeeded",
    stdout: "0 /root []\n0::/system.slice/muster-agent.service\n",
  });
});

test("a command outlives `systemctl restart`, and the identity alone lets the unit start", async () => {
  const { result, starts } = await startCommand("restart");
  const before = await agent();
  await vm.sh("mv /etc/muster/agent.env /root; systemctl restart muster-agent; mv /root/agent.env /etc/muster");
  expect([before.MainPID, "0"]).not.toContain((await agent()).MainPID);
  await vm.sh("touch /root/restart.go");
  expect(await result).toMatchObject({ exitCode: 7, stdout: "before\nafter\n" });
  expect(await starts()).toBe("1");
});

test("the mesh upgrades the package, while another command runs", async () => {
  const { result, starts } = await startCommand("upgrade");
  const before = await agent();
  expect(await run(`dpkg --install ${second}`)).toMatchObject({ status: "succeeded" });
  expect(await vm.sh("dpkg-query --show muster-agent")).toMatch(/-2$/);
  const after = await agent();
  expect(after).toMatchObject({ UnitFileState: "enabled", ActiveState: "active" });
  expect(after.MainPID).not.toBe(before.MainPID);
  await vm.sh("touch /root/upgrade.go");
  expect(await result).toMatchObject({ exitCode: 7, stdout: "before\nafter\n" });
  expect(await starts()).toBe("1");
});

test.each(["reboot", "cutPower"] as const)("%s in mid-run fails the run as interrupted", async (how) => {
  const { result, starts } = await startCommand(how);
  await vm[how]();
  expect(await result).toMatchObject({ status: "failed", reason: "interrupted", stdout: "before\n" });
  expect(await starts()).toBe("1");
});

test("a runbook's `reboot` step reboots the machine once, and the next step runs after it", async () => {
  const record = "cat /proc/sys/kernel/random/boot_id >>/root/boots";
  const steps = [
    { id: "before", sh: record },
    { id: "reboot", reboot: { within: "10m" } },
    { id: "after", sh: record },
  ];
  const file = join(mesh.root, "restart.yml");
  writeFileSync(file, JSON.stringify({ name: "restart", target: "vm", steps }));
  expect(await mesh.muster("runbook", "add", file)).toMatchObject({ code: 0 });
  const lastTwoBoots = "journalctl --list-boots --quiet | tail -n 2 | awk '{ print $2 }'";

  expect(await vm.rebootsBy(() => mesh.muster("runbook", "run", "restart"))).toMatchObject({ code: 0 });
  expect(await vm.sh("tr -d - </root/boots")).toBe(await vm.sh(lastTwoBoots));
});

test("removing stops the agent and keeps its identity, so installing again brings back the same member", async () => {
  const key = await vm.sh("cat /var/lib/muster-agent/key.pem");
  await vm.sh("dpkg --remove muster-agent; test ! -e /usr/lib/muster-agent");
  expect(await agent()).toMatchObject({ LoadState: "not-found", MainPID: "0" });
  await vm.sh(`dpkg --install ${second}`);
  expect(await run("cat /var/lib/muster-agent/key.pem")).toMatchObject({ stdout: `${key}\n` });
});

test("an upgrade leaves alone a unit that was disabled and stopped", async () => {
  await vm.sh(`systemctl disable --now muster-agent; dpkg --install ${second}`);
  expect(await agent()).toMatchObject({ UnitFileState: "disabled", MainPID: "0" });
  await vm.sh("systemctl enable --now muster-agent");
});

test("purging leaves no file", async () => {
  await vm.sh("dpkg --purge muster-agent");
  expect(await agent()).toMatchObject({ LoadState: "not-found", MainPID: "0" });
  expect(await vm.sh("find /etc /usr /var/lib -name 'muster*'")).toBe("");
});

test("purging keeps the identity of an agent that has a unit of its own", async () => {
  await vm.sh(`
    dpkg --unpack ${second}
    cp /usr/lib/systemd/system/muster-agent.service /etc/systemd/system
    install -D /dev/null /var/lib/muster-agent/key.pem
    dpkg --purge muster-agent`);
  expect(await vm.sh("ls /var/lib/muster-agent")).toBe("key.pem");
});
