import { expect, it } from "vitest";
import { Meter } from "./meter.ts";
import { ParseError } from "./parse-error.ts";
import { inSubnet, parseSubnet } from "./subnet.ts";

const contains = (subnet: string, addresses: unknown) => inSubnet(parseSubnet(subnet), addresses, new Meter(10_000));

it.each([
  ["192.0.2.1", "192.0.2.1", "192.0.2.10"],
  ["192.0.2.128/25", "192.0.2.255", "192.0.2.127"],
  ["192.0.2.0/255.255.255.0", "192.0.2.9", "192.0.3.9"],
  ["192.0.2.0/0.0.0.255", "192.0.2.9", "192.0.3.9"],
  ["0.0.0.0/0.0.0.0", "203.0.113.1", "::ffff:203.0.113.1"],
  ["2001:0DB8:0:0:0:0:0:1", "2001:db8::1", "2001:db8::1:0"],
  ["::ffff:192.0.2.1", "::ffff:c000:201", "192.0.2.1"],
  ["fe80::/10", "fe80::1%eth0", "fec0::1"],
  ["::/0", "::", "0.0.0.0"],
])("%s holds %s and not %s", (subnet, inside, outside) => {
  expect([contains(subnet, [outside, inside]), contains(subnet, [outside])]).toEqual([true, false]);
});

it.each([
  "host",
  "10.1",
  "010.0.0.1",
  "1::2::3",
  "::/129",
  "::/",
  "::/255.0.0.0",
  "10.0.0.0/255.0.255.0",
  "10.0.0.1/8",
])("refuses %s", (text) => expect(() => parseSubnet(text)).toThrow(ParseError));

it("passes over facts that are no addresses", () => {
  expect(contains("0.0.0.0/0", [null, 1, {}, "x"])).toBe(false);
  expect(contains("0.0.0.0/0", undefined)).toBe(false);
  expect(contains("0.0.0.0/0", "192.0.2.1")).toBe(true);
});
