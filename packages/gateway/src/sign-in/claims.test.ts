import { expect, test } from "vitest";
import { mappingOf, nameOf } from "./claims.ts";

const rules = { name_claim: "email", groups_claim: "groups", mappings: [{ group: "sre", role: "admin" }] };
const person = { iss: "https://id.example.com/realm", sub: "42" };

test.each([
  [{ email: "a@example.com" }, "a@example.com"],
  [{ email: "a@example.com", email_verified: false }, "42@id.example.com"],
  [{ email: "admin" }, "admin@id.example.com"],
  [{ email: "x\u001b[2J token\n\u202eadmin@b" }, "x_[2J_token__admin@b"],
  [{ email: ["a@example.com"] }, "42@id.example.com"],
])("names a person with %j as %s", (claims, name) => {
  expect(nameOf({ ...person, ...claims }, rules)).toBe(name);
});

test("finds a claim by a name with dots, or by a path", () => {
  const claims = { ...person, "https://example.com/groups": ["sre"], realm_access: { roles: ["sre"] } };
  for (const groups_claim of ["https://example.com/groups", "realm_access.roles"]) {
    expect(mappingOf(claims, { ...rules, groups_claim }).role).toBe("admin");
  }
});

test.each([[["SRE"]], [["sre-trainees"]], ["not sre"], [[]]])("does not take the groups %j for sre", (groups) => {
  expect(() => mappingOf({ ...person, groups }, rules)).toThrow(/may not sign in/);
});

test("says so when a provider sends a pointer in place of the groups", () => {
  expect(() => mappingOf({ ...person, _claim_names: { groups: "src1" } }, rules)).toThrow(/"groups" as too long/);
});
