import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { sha256Of } from "@muster/transfer";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { checkedRead } from "./checked-read.ts";
import { FolderStore } from "./folder-contents.ts";

const content = Buffer.from("0123456789");
const sha256 = sha256Of(content);

async function setUp() {
  const dir = mkdtempSync(join(tmpdir(), "muster-contents-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const store = new FolderStore(dir);
  await store.put(sha256, "uploader", [content]);
  const read = (offset: number, length: number) =>
    buffer(checkedRead(store, { sha256, offset, length }, pino({ enabled: false }))).then(String);
  return { store, read };
}

test.each([
  [0, 0, "0123456789"],
  [2, 3, "234"],
  [7, 0, "789"],
  [8, 100, "89"],
])("reads from %i for %i", async (offset, length, text) => {
  expect(await (await setUp()).read(offset, length)).toBe(text);
});

test("drops a content that is damaged outside the range too, so that the next upload replaces it", async () => {
  const { store, read } = await setUp();
  writeFileSync(store.pathOf(sha256), "012345678X");
  await expect(read(0, 2)).rejects.toMatchObject({ code: "DATA_LOSS" });
  expect(await store.sizeOf(sha256)).toBeUndefined();
  await expect(read(0, 2)).rejects.toMatchObject({ code: "NOT_FOUND" });
});
