import { expect, test } from "vitest";
import type { Candidate } from "./matches.ts";
import { parseTarget } from "./parse-target.ts";
import { findUnknownKeys } from "./unknown-keys.ts";

const members: Candidate[] = [
  { id: "new", labels: {}, facts: {} },
  {
    id: "db",
    labels: { role: "db", image: "shop:1.10" },
    facts: { site: { region: "eu", "rack:row": 1 }, roles: [], mac: "aa:bb", disks: { "/": { used_percent: 5 } } },
  },
];
const groups = new Map([
  ["outer", "N@inner or I@tier:1"],
  ["inner", "I@rol:db"],
]);
const unknownIn = (target: string) => findUnknownKeys(parseTarget(target, groups).keys, members);

test.each([
  ["* and not I@rol:db", ["rol"]],
  ["J@Role:d.* or I@Role:x", ["Role"]],
  ["G@role:db or I@site:eu", ["role", "site"]],
  ["I@imag:shop:*", ["imag"]],
  ["G@site:regoin:eu", ["site:regoin"]],
  ["P%@site%regoin%eu", ["site%regoin"]],
  ["G@sight:region:eu", ["sight"]],
  ["C@disks:/data:used_percent>80", ["disks:/data"]],
  ["C@disks:*:used>80", ["disks:*:used"]],
  ["C@mac:aa>1", ["mac:aa"]],
  ["I@role:web or I@image:other:2 or I@*:x", []],
  ["G@site:region:us or G@site:zone or G@mac:cc:dd or G@roles:a:b or G@site:rack:row", []],
  ["C@disks:/:used_percent>80", []],
  ["not I@canary:* and not G@site:zone:* and not P@gpu:*", []],
  ["web* or L@a,b or S@10.0.0.0/8", []],
])("%s has the unknown keys %j", async (target, keys) => {
  expect((await unknownIn(target)).map(({ key }) => key)).toEqual(keys);
});

test("a key is reported with the group that it is written in, and with a near miss", async () => {
  expect(await unknownIn("N@outer or G@site:regoin:eu")).toEqual([
    { kind: "labels", key: "rol", group: "inner", suggestion: "role" },
    { kind: "labels", key: "tier", group: "outer" },
    { kind: "facts", key: "site:regoin", suggestion: "site:region" },
  ]);
});

test("no more than twenty are reported", async () => {
  expect(await unknownIn(Array.from({ length: 50 }, (_, i) => `I@key${i}:x`).join(" or "))).toHaveLength(20);
});
