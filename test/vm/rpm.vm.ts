// The scripts of both .rpm files, under Debian's rpm. Its database is empty, so it cannot check their dependencies.
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { putPackages } from "./guest-packages.ts";
import { printJournal, unitState } from "./units.ts";
import { Vm } from "./vm.ts";

let vm: Vm;

beforeAll(async () => {
  vm = await Vm.boot();
  await vm.sh("apt-get install -y --no-install-recommends rpm redis-server; systemctl disable --now redis-server");
});

beforeEach(({ onTestFailed }) => onTestFailed(() => printJournal(vm)));

afterAll(() => vm?.stop());

const states = () => Promise.all(["muster-server", "muster-agent"].map((unit) => unitState(vm, unit)));
const runAJob = () => vm.until("muster sh vm 'cat /usr/lib/muster-agent/lib/package-manager' --json");

async function install(revision: number): Promise<void> {
  const paths = await putPackages(vm, "rpm", revision, "muster-server", "muster-agent");
  await vm.sh(`rpm --upgrade --nodeps ${paths.join(" ")}`);
}

test("installing both, one init and a join token give a working mesh", async () => {
  await install(1);
  await vm.sh(`
    muster init --host vm
    echo "MUSTER_JOIN=$(muster token create join)" >/etc/muster/agent.env
    systemctl start muster-agent`);
  expect(JSON.parse(await runAJob())).toMatchObject({ stdout: "rpm\n" });
});

test("an upgrade restarts both, and leaves them enabled", async () => {
  const before = await states();
  await install(2);
  for (const [index, state] of (await states()).entries()) {
    expect(state).toMatchObject({ UnitFileState: "enabled", ActiveState: "active" });
    expect(state.MainPID).not.toBe(before[index]?.MainPID);
  }
  expect(JSON.parse(await runAJob())).toMatchObject({ status: "succeeded" });
});

test("erasing stops and disables both, and keeps only their data and the agent's settings", async () => {
  await vm.sh("rpm --erase muster-server muster-agent");
  for (const state of [...(await states()), await unitState(vm, "muster-redis")])
    expect(state).toMatchObject({ LoadState: "not-found", MainPID: "0" });
  expect((await vm.sh("find /etc /usr /var/lib -name 'muster*' -prune | sort")).split("\n")).toEqual([
    "/etc/muster",
    "/var/lib/muster",
    "/var/lib/muster-agent",
    "/var/lib/muster-redis",
  ]);
});
