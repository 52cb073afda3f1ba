import { expect, test } from "vitest";
import { factAt } from "./fact-at.ts";
import { parseTarget } from "./parse-target.ts";
import { selectMembers } from "./select-members.ts";
import { compareVersions } from "./version-order.ts";

const facts = {
  mem_total: 16000,
  load: 0.5,
  offset: "-5",
  kernelrelease: "5.15.0-105-generic",
  osrelease: "12.10",
  release: 2.1,
  rolling: "",
  nothing: null,
  reboot_required: true,
  ports: [22, 8080],
  "a:b": 1,
  disks: { "/": { used_percent: 81 }, "/srv": { used_percent: 9 } },
};

const selects = async (target: string): Promise<boolean> =>
  (await selectMembers(parseTarget(target, new Map()), [{ id: "a", labels: {}, facts }])).length === 1;

test.each([
  ["C@mem_total>=4096", true],
  ["C@mem_total>=16000", true],
  ["C@mem_total>16000", false],
  ["C@mem_total==1.6e4", true],
  ["C@mem_total!=16000", false],
  ["C@load>0.25", true],
  ["C@load>-1", true],
  ["C@offset<-3", true],
  ["C@kernelrelease<6.1", true],
  ["C@kernelrelease<=5.9", false],
  ["C@osrelease>12.9", true],
  ["C@osrelease=12.1", false],
  ["C@release<2.1.3", true],
  ["C@reboot_required==True", true],
  ["C@ports>1024", true],
  ["C@ports:0>1024", false],
  ["C@a:b>0", true],
  ["(C@disks:/:used_percent>80)", true],
  ["C@disks:/srv:used_percent>80", false],
  ["C@disks:*:used_percent<10", true],
  ["C@rolling<12 or C@nothing<1 or C@disks>1 or C@absent<1 or C@absent!=1", false],
])("%s is %s", async (target, expected) => {
  expect(await selects(target)).toBe(expected);
});

test.each([
  ["C@mem_total", /"mem_total" is not compared with anything at position 3; .* in quotes/],
  ["C@mem_total >= 4096", /not compared with anything/],
  ["C@mem_total=>4096", /unknown comparison "=>" at position 12/],
  ["C@>1", /a key is missing/],
  ["C@disks::used>1", /a key is missing/],
  ["C@mem_total>", /a value is missing after ">"/],
  ["C@1<mem_total<2", /a second comparison at position 14/],
  ["not C%@a%b>1", /"C@" takes no other separator/],
  ["not C@mem_total>4G", /"mem_total" is a number, and "4G" is not/],
  ["C@disks:/:used_percent>80%", /"80%" is not/],
])("%s is an error", async (target, message) => {
  await expect(selects(target)).rejects.toThrow(message);
});

test("a comparison uses facts, even from inside a group", () => {
  expect(parseTarget("N@big", new Map([["big", "C@mem_total>1"]])).usesFacts).toBe(true);
});

test("versions are ordered as dpkg orders them", () => {
  const ordered = ["1.0~rc1", "1.0", "1.0a", "1.0-1", "1.0.0", "1.9", "1.10", `1.${"9".repeat(30)}`, "2", "v1"];
  expect(ordered.toReversed().sort(compareVersions)).toEqual(ordered);
  expect(compareVersions("22.04-RC", "22.4-rc")).toBe(0);
});

test("a key names one fact, or a list of them through a wildcard", () => {
  const keys = ["disks:/:used_percent", "disks:*:used_percent", "ports:-1", "a:b", "load:x", "constructor"];
  expect(keys.map((key) => factAt(facts, key))).toEqual([81, [81, 9], 8080, 1, undefined, undefined]);
});
