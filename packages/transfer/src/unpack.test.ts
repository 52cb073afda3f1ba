import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchDir } from "../../../test/support/muster.ts";
import { gather, slice } from "./chunks.ts";
import { LocalFiles } from "./local-files.ts";
import { pack } from "./pack.ts";
import { unpack } from "./unpack.ts";

test("looks for existing files only in a folder that it did not just make", async () => {
  const dir = scratchDir();
  onTestFinished(() => rmSync(dir, { recursive: true }));
  mkdirSync(join(dir, "source"));
  writeFileSync(join(dir, "source/file"), "content");
  const contents = new Map<string, Buffer>();
  const fileClient = {
    async upload(...uploads) {
      for (const { sha256, size, read } of uploads) contents.set(sha256, await gather(read(), size));
    },
    fetch: (sha256, start = 0, length = Infinity) => slice([contents.get(sha256)], start, start + length),
  };
  const files = new LocalFiles();
  const { manifest } = await pack(files, join(dir, "source"), fileClient);
  const stat = vi.spyOn(files, "stat");
  const pathsLookedAt = async (): Promise<string[]> => {
    stat.mockClear();
    await unpack(files, join(dir, "copy"), manifest, fileClient, {});
    return stat.mock.calls.map(([{ path }]) => path);
  };

  expect(await pathsLookedAt()).toEqual([""]);
  expect(await pathsLookedAt()).toEqual(["", "file"]);
});
