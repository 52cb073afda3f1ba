import { execFileSync } from "node:child_process";
import { expect, test, vi } from "vitest";
import { localMachine } from "./local-machine.ts";
import type { Machine } from "./machine.ts";
import { Survey } from "./survey.ts";

const usage = { bsize: 2 ** 20, blocks: 1000, bfree: 240, bavail: 190, files: 100, ffree: 99 };

function machineWith(files: Record<string, string>, mounts = "", more: Partial<Machine> = {}): Machine {
  return {
    read: async () => ({ files: new Map(Object.entries({ "/proc/uptime": "500.25 9.1", ...files })), mounts }),
    measure: async (paths) => paths.map(() => usage),
    kernels: async () => [],
    ...more,
  };
}

async function surveyOf(machine: Machine): Promise<Survey> {
  const survey = new Survey(machine);
  await survey.refresh();
  return survey;
}

test("this machine's root has the size that df gives", async () => {
  const kibibytes = Number(execFileSync("df", ["-Pk", "/"], { encoding: "utf8" }).split("\n")[1]?.split(/ +/)[1]);
  expect((await surveyOf(localMachine)).drifting).toMatchObject({
    disks: { "/": { total: Math.floor(kibibytes / 1024) } },
  });
});

test("no path is touched that leads through a network, a daemon or an automounter", async () => {
  const mounts = [
    "/dev/vda1 / ext4",
    "proc /proc proc",
    "tmpfs /run/user/0 tmpfs",
    "/dev/vdb /my\\040data xfs",
    "/dev/vdc /home ext4",
    "nas:/home /home nfs4",
    "/dev/vdd /home/ann/scratch ext4",
    "me@far: /mnt/far fuse.sshfs",
    "systemd-1 /boot autofs",
  ];
  const machine = machineWith({}, mounts.map((line) => `${line} rw 0 0\n`).join(""));
  const [measure, kernels] = [vi.spyOn(machine, "measure"), vi.spyOn(machine, "kernels")];
  const { drifting } = await surveyOf(machine);
  expect([measure.mock.calls, kernels.mock.calls]).toEqual([[[["//.", "/my data/."]]], []]);
  const sizes = { total: 1000, used: 760, available: 190, used_percent: 80, inodes_used_percent: 1 };
  expect(drifting).toEqual({
    uptime: 500,
    disks: {
      "/": { device: "/dev/vda1", fstype: "ext4", ...sizes },
      "/my data": { device: "/dev/vdb", fstype: "xfs", ...sizes },
    },
  });
});

test("a disk that hangs all the same is asked only once, and the other facts go on", async () => {
  const answers: (() => void)[] = [];
  const measure = () => new Promise<(typeof usage)[]>((resolve) => answers.push(() => resolve([usage])));
  const survey = new Survey(machineWith({}, "", { measure }), 1);
  await survey.refresh();
  await survey.refresh();
  expect([answers.length, survey.drifting]).toEqual([1, { uptime: 500 }]);
  const refreshed = survey.refresh();
  answers[0]?.();
  await refreshed;
  expect(survey.drifting).toHaveProperty(["disks", "/"]);
});

const dmi = (vendor: string, product: string) => ({
  "/sys/class/dmi/id/sys_vendor": `${vendor}\n`,
  "/sys/class/dmi/id/product_name": `${product}\n`,
});

test.each([
  [dmi("Dell Inc.", "PowerEdge R640"), { virtual: "physical" }],
  [dmi("QEMU", "Standard PC"), { virtual: "kvm" }],
  [dmi("Amazon EC2", "m5.large"), { virtual: "amazon" }],
  [dmi("Amazon EC2", "m5.metal"), { virtual: "physical" }],
  [{ "/proc/cpuinfo": "processor: 0\nflags\t: fpu hypervisor sse\n" }, { virtual: "virtual" }],
  [
    { ...dmi("QEMU", ""), "/.dockerenv": "" },
    { virtual: "container", virtual_subtype: "docker" },
  ],
])("%j is %j", async (files, facts) => {
  expect((await surveyOf(machineWith(files))).steady).toEqual({ ...facts, reboot_required: false });
});

test.each([
  ["a marker", { "/run/reboot-required": "" }, "vmlinuz-5.14.0-70.el9", 600, true],
  ["a newer kernel since the boot", {}, "vmlinuz-5.14.0-427.el9", 100, true],
  ["a newer kernel from before the boot", {}, "vmlinuz-5.14.0-427.el9", 600, false],
  ["the running kernel", {}, "vmlinuz-5.14.0-70.el9", 100, false],
  ["a rescue kernel", {}, "vmlinuz-0-rescue-9f", 100, false],
])("whether %s needs a reboot", async (_what, marker, name, ageSeconds, expected) => {
  const files = { ...marker, "/proc/sys/kernel/osrelease": "5.14.0-70.el9\n" };
  const survey = await surveyOf(machineWith(files, "", { kernels: async () => [{ name, ageSeconds }] }));
  expect(survey.steady.reboot_required).toBe(expected);
});
