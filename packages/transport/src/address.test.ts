import { expect, test } from "vitest";
import { formatAddress, parseAddress } from "./address.ts";

test.each([
  ["mesh", "mesh:7443"],
  ["192.0.2.1:1", "192.0.2.1:1"],
  ["::1", "[::1]:7443"],
  ["[::1]:9", "[::1]:9"],
])("reads %s", (text, full) => {
  expect(formatAddress(parseAddress(text))).toBe(full);
});

test.each(["", "a:65536", "a b", "https://a", "unix:/run/x", "[a]:1"])("refuses %j", (text) => {
  expect(() => parseAddress(text)).toThrow("is not an address");
});
