import { mkdtempSync, readdirSync, rmSync, utimesSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { FolderContents } from "./folder-contents.ts";

const sha256 = "ab".repeat(32);

function setUp() {
  const dir = mkdtempSync(join(tmpdir(), "muster-contents-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  return { contents: new FolderContents(dir), incoming: join(dir, "contents", "incoming") };
}

async function* breaksAfter(beginning: string) {
  yield Buffer.from(beginning);
  throw new Error("the link dropped");
}

test("a broken upload stores nothing, and leaves a fragment for its uploader alone", async () => {
  const { shared } = setUp().contents;
  for (const beginning of ["abcd", "ab"])
    await expect(shared.put(sha256, "ann", breaksAfter(beginning))).rejects.toThrow("the link dropped");
  expect(await shared.sizeOf(sha256)).toBeUndefined();
  expect(await shared.fragments("ann")).toEqual(new Map([[sha256, 4]]));
  expect(await shared.fragments("an")).toEqual(new Map());
  expect(await text(shared.readFragment(sha256, "ann", 3))).toBe("abc");
  await expect(text(shared.readFragment(sha256, "ann", 5))).rejects.toMatchObject({ code: "UNAVAILABLE" });
});

test("drops only fragments that nobody has written for an hour", async () => {
  const { contents, incoming } = setUp();
  await contents.shared.put(sha256, "old", breaksAfter("a")).catch(() => {});
  utimesSync(join(incoming, readdirSync(incoming)[0]), 0, 0);
  await contents.shared.put(sha256, "new", breaksAfter("a")).catch(() => {});
  await contents.shared.dropOldFragments();
  expect(readdirSync(incoming)).toEqual([expect.stringMatching(/^new\./)]);
});

test("each member's delivery is apart from the others, and goes with its grant", async () => {
  const { contents } = setUp();
  await contents.delivery("grant", "a").put(sha256, "a", [Buffer.from("mine")]);
  const sizes = () =>
    Promise.all(
      [contents.delivery("grant", "a"), contents.delivery("grant", "b"), contents.shared].map((store) =>
        store.sizeOf(sha256),
      ),
    );
  expect(await sizes()).toEqual([4, undefined, undefined]);
  await contents.removeDeliveries("grant");
  expect(await sizes()).toEqual([undefined, undefined, undefined]);
});
