// This needs no guest. It is here because lintian takes too long for CI.
import { rmSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { scratchDir } from "../support/muster.ts";
import { buildPackages, type Packages } from "../support/packages.ts";
import { runToEnd } from "../support/process.ts";

const out = scratchDir();
let packages: Packages;

beforeAll(async () => {
  packages = await buildPackages(out, "--only", "deb");
});

afterAll(() => rmSync(out, { recursive: true }));

test.each([
  // It takes the changelog for that of a first upload to Debian.
  ["muster-agent", ["W initial-upload-closes-no-bugs"]],
  // The permissions are those of server.env, which may hold passwords.
  ["muster-server", ["W initial-upload-closes-no-bugs", "W no-manual-page", "W non-standard-file-perm"]],
] as const)("lintian finds no error in %s, and no warning but the known ones", async (name, known) => {
  const { code, stdout, stderr } = await runToEnd("lintian", ["--no-cfg", packages.pathOf(name, "deb")]);
  const found = [...stdout.matchAll(/^([EW]): \S+ (\S+)/gm)].map(([, level, tag]) => `${level} ${tag}`);
  expect({ code, found }, stdout + stderr).toEqual({ code: 0, found: known });
});
