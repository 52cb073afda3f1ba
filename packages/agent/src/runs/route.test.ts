import { expect, test } from "vitest";
import { hopsOf } from "./route.ts";

test.each([
  ["app", "app", ["ssh"]],
  ["app", "root", ["ssh", "sudo"]],
  ["root", "root", ["ssh", "sudo"]],
])("on a context of %s, with no remote_user, become to %s goes by %j", (own, user, expected) => {
  const route = { hops: [{ name: "box", method: "ssh", host: "box", user: own }] };
  expect(hopsOf(route, user, "gateway", { sudoFrom: "" }).map((hop) => hop.by ?? hop.method)).toEqual(expected);
});
