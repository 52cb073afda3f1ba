import { expect, it } from "vitest";
import { parseTarget, selectMembers } from "./index.ts";

async function holds(text: string, facts: Record<string, unknown>) {
  return (await selectMembers(parseTarget(text, new Map()), [{ id: "a", labels: {}, facts }])).length === 1;
}

const facts = JSON.parse(`{
  "os": "Ubuntu", "city": "Zürich", "cpu": "Intel(R) Xeon", "release": "8.10", "one": 1, "ratio": 8.1, "yes": true,
  "none": null, "blank": "", "noList": [], "noMap": {}, "mac": "aa:bb:cc", "a:b": "c",
  "roles": ["web", "db"], "matrix": [["a"], ["b", "c"]], "ports": [{ "80": "http" }],
  "site": { "region": "eu", "rack": { "row": "a" }, "[x]": 1 },
  "disks": [{ "name": "sda" }, { "name": "sdb", "parts": [{ "fs": "xfs" }] }],
  "own": { "__proto__": { "x": "y" }, "constructor": "z" }
}`);

it.each([
  ["values ignore case", "G@os:UBUNTU G@os:[t-v]buntu G@city:ZÜRICH P@os:UBU", "G@os:[!u]buntu P@os:(?-i:u)"],
  ["keys do not", "G@site:rack", "G@OS:Ubuntu G@site:RACK P@site:RACK"],
  ["a pattern is not lower-cased", "P@os:\\D+$", "P@one:\\D"],
  ["every colon is tried", "G@mac:aa:bb:cc G@mac:*:cc P@os:(?:ubuntu) P@site:*:eu", "G@mac:aa G@a:b:c"],
  ["a delimiter holds at every depth", "G%@a:b%c G%@site%rack%row%a G%@site%*%eu", "G%@site%rack:row:a"],
  ["lists match by element", "G@roles:db G@matrix:c", "G@roles:web,db G@roles:*,*"],
  ["numbers are indexes", "G@roles:0:web G@roles:-1:db G@matrix:1:1:c G@ports:80:http", "G@roles:0:db G@roles:2:*"],
  ["paths pass through lists", "G@disks:parts:fs:xfs G@disks:1:name:sdb G@disks:parts", "G@disks:0:parts:*"],
  ["* is any one key", "G@*:ubuntu G@site:*:row:a G@disks:*:sdb G@disks:*:name:sda", "G@*:row:a G@s*:region:eu"],
  ["key:* wants something", "G@blank:* G@none:* G@site:* G@roles:* P@os:*", "G@noList:* G@noMap:* G@nosuch:*"],
  ["a map matches by its keys", "G@site:reg* P@site:r.ck G@site:[x]", "G@site:eu G@site:row G@site:*object*"],
  ["scalars are text", "G@one:1 G@yes:True G@none:None G@none:null", "G@yes:1 G@one:true G@release:8.1 G@ratio:8.10"],
  ["a value may hold parentheses", "(G@cpu:intel(r)*) G@cpu:*[(]*", "G@cpu:(r)*"],
  [
    "only own keys count",
    "G@own:__proto__:x:y G@own:constructor:z",
    "G@constructor:* G@site:__proto__:* G@site:toString G@roles:length:2 G@os:length:6 G@os:0:u",
  ],
])("%s", async (_, matching, failing) => {
  for (const text of matching.split(" ")) expect(await holds(text, facts), text).toBe(true);
  for (const text of failing.split(" ")) expect(await holds(text, facts), text).toBe(false);
});

it("does not multiply the ways through nested lists of maps", async () => {
  let deep: unknown = Array(1000).fill("leaf");
  for (let level = 0; level < 11; level++) deep = [{ 0: deep }];
  expect(await holds(`G@x:${"*:".repeat(20)}nosuch or G@x:${"0:".repeat(20)}nosuch`, { x: deep })).toBe(false);
  expect(await holds(`G@x:${"*:".repeat(20)}leaf`, { x: deep })).toBe(true);
});
