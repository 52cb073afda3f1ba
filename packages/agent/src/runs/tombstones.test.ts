import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Tombstones } from "./tombstones.ts";

test("remembers at least a generation of runs, and at most two, across restarts", async () => {
  const dir = mkdtempSync(join(tmpdir(), "muster-test-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const ended = (n: number) =>
    ({ started: true, digest: `d${n}`, status: "failed", exitCode: n || undefined }) as const;
  for (let n = 0; n < 10; n++) {
    new Tombstones(dir, 3).add(`job${n}`, ended(n));
    expect(new Tombstones(dir, 3).find(`job${n}`)).toEqual(ended(n));
    await expect.poll(() => existsSync(join(dir, "doomed"))).toBe(false);
  }
  const tombstones = new Tombstones(dir, 3);
  tombstones.add("never", { started: false });
  expect([...Array(10).keys()].filter((n) => tombstones.find(`job${n}`))).toEqual([6, 7, 8, 9]);
  expect(tombstones.find("never")).toEqual({ started: false });
});
