// The life of the server's .deb, with the agent's beside it. Each test begins where the one before it ended.
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { putPackages } from "./guest-packages.ts";
import { printJournal, unitState } from "./units.ts";
import { Vm } from "./vm.ts";

let vm: Vm;
let serverDeb: string;
let agentDeb: string;

beforeAll(async () => {
  vm = await Vm.boot();
  [serverDeb, agentDeb] = await putPackages(vm, "deb", 1, "muster-server", "muster-agent");
});

beforeEach(({ onTestFailed }) => onTestFailed(() => printJournal(vm)));

afterAll(() => vm?.stop());

const init = `muster init --host ${Vm.address} vm`;
const server = () => unitState(vm, "muster-server");
const redis = () => unitState(vm, "muster-redis");
const filesOfOthers = () => vm.sh("find /var/lib/muster /var/lib/muster-redis ! -user muster -o ! -group muster");
const runsAJob = () => vm.until("muster sh vm 'echo hello from $(id -un)' --json");
const hello = /"stdout":"hello from root\\n"/;

test("installing brings Redis, and starts nothing of muster's", async () => {
  expect(await vm.sh(`apt-get install -y --no-install-recommends ${serverDeb}`)).toContain("muster init --host");
  expect(await server()).toMatchObject({ UnitFileState: "disabled", MainPID: "0" });
  expect(await redis()).toMatchObject({ MainPID: "0" });
  // The mesh does not use Debian's own instance.
  await vm.sh("systemctl disable --now redis-server");
});

test("init refuses a user who is not root, and says what to do", async () => {
  const refused = await vm.run(`setpriv --reuid nobody --regid nogroup --clear-groups ${init}`);
  expect(refused).toMatchObject({ code: 3, stderr: expect.stringContaining("sudo") });
});

test("one init gives a mesh that is serving, and that root reaches with no --dir", async () => {
  await vm.sh(init);
  expect(JSON.parse(await vm.sh("curl -fsSk https://127.0.0.1:7440/healthz"))).toEqual({ status: "serving" });
  // A command that is slow to start under emulation may pass its own deadline for connecting.
  expect(await vm.until("muster status")).toMatch(/^ok +token/m);
  expect(await server()).toMatchObject({ UnitFileState: "enabled", ActiveState: "active", NRestarts: "0" });
  expect(await filesOfOthers()).toBe("");
});

test("the services run as muster with no capabilities, and their Redis is durable and has no port", async () => {
  for (const { MainPID } of [await server(), await redis()]) {
    expect(await vm.sh(`stat -c %U /proc/${MainPID}/task`)).toBe("muster");
    expect(await vm.sh(`cat /proc/${MainPID}/status`)).toMatch(/^CapBnd:\s+0+$/m);
  }
  const setting = (name: string) => `redis-cli -s /run/muster-redis/redis.sock config get ${name} | tail -n 1`;
  const settings = await vm.sh(["port", "appendonly", "appendfsync", "maxmemory-policy"].map(setting).join("\n"));
  expect(settings.split("\n")).toEqual(["0", "yes", "always", "noeviction"]);
});

test("the gateway serves HTTPS at the first --host", async () => {
  const { origin } = new URL(await vm.until("muster console --print"));
  expect(origin).toBe(`https://${Vm.address}:7440`);
  const health = await vm.sh(`curl -fsS --cacert /var/lib/muster/ca.pem ${origin}/healthz`);
  expect(JSON.parse(health)).toEqual({ status: "serving" });
});

test("the agent's package installs beside it, and runs a job and takes a file", async () => {
  const token = await vm.until("muster token create join");
  await vm.sh(`
    install -m 600 /dev/null /etc/muster/agent.env
    echo MUSTER_JOIN=${token} >/etc/muster/agent.env
    dpkg --install ${agentDeb}`);
  expect(await runsAJob()).toMatch(hello);
  await vm.until("muster push vm /usr/bin/curl /root/pushed --store; cmp /usr/bin/curl /root/pushed");
});

test("an upgrade restarts the services and not Redis, and keeps the settings", async () => {
  const [newer] = await putPackages(vm, "deb", 2, "muster-server");
  const [serverBefore, redisBefore] = [await server(), await redis()];
  await vm.sh(`
    echo MUSTER_GRACE=5m >>/etc/muster/server.env
    dpkg --install ${newer}
    grep -x MUSTER_GRACE=5m /etc/muster/server.env`);
  expect([serverBefore.MainPID, "0"]).not.toContain((await server()).MainPID);
  expect(await redis()).toEqual(redisBefore);
  expect(await runsAJob()).toMatch(hello);
});

test("the mesh comes back from a reboot, with its jobs", async () => {
  const jobs = "muster job list --json >/root/jobs; cut -d, -f1 /root/jobs";
  const before = await vm.until(jobs);
  expect(before.split("\n").length).toBeGreaterThan(1);
  await vm.reboot();
  expect(await vm.until(jobs)).toBe(before);
  expect(await runsAJob()).toMatch(hello);
});

test("the services pack their own release, and the line that they give out installs an agent from it", async () => {
  const line = await vm.until("muster token create join --install");
  expect(line).toContain(`https://${Vm.address}:7440/`);
  await vm.sh(`${line} --into /srv/by-line --id by-line`);
  expect(await vm.until("muster sh by-line 'echo hello from $(id -un)' --json")).toMatch(hello);
  await vm.sh("/srv/by-line/current/bin/muster agent uninstall");
});

test("init again restarts the services only if it changed something", async () => {
  const { MainPID } = await server();
  await vm.sh(`${init} --dir /var/lib/muster`);
  expect(await server()).toMatchObject({ MainPID });
  await vm.sh(`muster init --host vm ${Vm.address}`);
  expect(await vm.until("muster console --print")).toMatch(/^https:\/\/vm:7440\//);
  expect(await filesOfOthers()).toBe("");
});

test("init shows the log of services that cannot start", async () => {
  await vm.sh("systemctl stop muster-server; sed -i s/=5m/=soon/ /etc/muster/server.env");
  expect(await vm.run(init)).toMatchObject({ code: 3, stderr: expect.stringContaining("MUSTER_GRACE") });
  await vm.sh(`sed -i s/=soon/=5m/ /etc/muster/server.env; ${init}`);
});

test("a replaced token belongs to muster, and works after a restart", async () => {
  const before = await vm.sh("cat /var/lib/muster/client.json");
  await vm.sh("muster replace admin-token");
  expect(await vm.sh("cat /var/lib/muster/client.json")).not.toBe(before);
  expect(await filesOfOthers()).toBe("");
  await vm.sh("systemctl restart muster-server");
  expect(await runsAJob()).toMatch(hello);
});

test("purging keeps the mesh's data and the agent, so installing and one init bring the mesh back", async () => {
  expect(await vm.sh("dpkg --purge muster-server")).toContain("CA's key");
  for (const state of [await server(), await redis()]) expect(state).toMatchObject({ MainPID: "0" });
  expect((await vm.sh("find /etc /usr /var/lib -name 'muster*' -prune ! -name '*agent*' | sort")).split("\n")).toEqual([
    "/etc/muster",
    "/var/lib/muster",
    "/var/lib/muster-redis",
  ]);
  expect(await vm.sh("ls /etc/muster")).toBe("agent.env");

  await vm.sh(`dpkg --install ${serverDeb}; ${init}`);
  expect(await runsAJob()).toMatch(hello);
});

test("a replaced CA belongs to muster", async () => {
  await vm.sh("muster replace ca --yes; systemctl restart muster-server");
  expect(await filesOfOthers()).toBe("");
  expect(await vm.until("muster health")).toBe("publisher: serving");
});
