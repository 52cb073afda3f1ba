import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratchDir } from "../../../test/support/muster.ts";
import { OpenFolders } from "./open-folders.ts";

function setUp() {
  const root = scratchDir();
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const name of ["a", "b"]) mkdirSync(join(root, name));
  const folders = new OpenFolders();
  return { root, entryOf: (path: string) => folders.use({ root, path }, async (entry) => entry) };
}

test("concurrent calls in one folder share it, and each gets its own name", async () => {
  const { entryOf } = setUp();
  const [one, two, other] = await Promise.all(["a/1", "a/2", "b/1"].map(entryOf));
  expect(two.folder).toBe(one.folder);
  expect(other.folder).not.toBe(one.folder);
  expect([one.name, two.name]).toEqual(["1", "2"]);
});

test("a later call walks again, even after a failure", async () => {
  const { root, entryOf } = setUp();
  expect((await entryOf("a/1")).folder).not.toBe((await entryOf("a/1")).folder);
  await expect(entryOf("c/1")).rejects.toMatchObject({ code: "ENOENT" });
  mkdirSync(join(root, "c"));
  expect((await entryOf("c/1")).folder.path).toMatch(/\/c$/);
});
