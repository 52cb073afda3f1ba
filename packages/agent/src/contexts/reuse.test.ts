import { expect, test } from "vitest";
import { accountFingerprint, mayStayOpen } from "./reuse.ts";

const asUser = (uid: number) => ({ facts: { uid } });
const userHop = { method: "user", name: "a", user: "u" };

test.each([
  ["runs only as root", userHop, [0, 0], true],
  ["runs as root, under a sudo of the user that opened it", userHop, [0, 1000], true],
  ["runs as another user", userHop, [2000, 1000], false],
  ["runs as root, under a sudo of another user", userHop, [0, 2000], false],
  ["logged in over ssh", { method: "ssh", name: "a", host: "h" }, [2000], true],
])("whether a context may stay open if it %s", (_what, hop, uidsInUse, expected) => {
  expect(mayStayOpen(hop, { uidsInUse }, asUser(1000))).toBe(expected);
});

test.each([
  ["ssh", { method: "ssh" }, 0, { pam: false, sudo: false }],
  ["root's change of user", userHop, 0, { pam: true, sudo: false }],
  ["another user's change of user", userHop, 1000, { pam: true, sudo: true }],
  ["root's sudo", { ...userHop, by: "sudo" }, 0, { pam: true, sudo: true }],
])("the fingerprint for %s covers the rules that applied", async (_what, hop, uid, expected) => {
  let files: string[] = [];
  const connection = {
    async call(_op: string, args: { files: string[] }) {
      files = args.files;
      return "fingerprint";
    },
  };
  await accountFingerprint(hop, connection, asUser(uid));
  expect({ pam: files.includes("/etc/pam.d"), sudo: files.includes("/etc/sudoers") }).toEqual(expected);
});
