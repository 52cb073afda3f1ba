import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratchDir } from "../../../test/support/muster.ts";
import { gather, sha256Of } from "./chunks.ts";
import { LocalFiles } from "./local-files.ts";
import { decodeManifest, smallFileBytes } from "./manifest.ts";
import { pack } from "./pack.ts";

test("uploads small files together as one content, and a large file by itself", async () => {
  const dir = scratchDir();
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const large = Buffer.alloc(smallFileBytes + 1);
  for (const [name, content] of Object.entries({ a: "one", b: "two", large })) writeFileSync(join(dir, name), content);
  const uploads = new Map<string, Buffer>();
  const fileClient = {
    async upload(...contents) {
      for (const { sha256, size, read } of contents) uploads.set(sha256, await gather(read(), size));
    },
  };

  const { manifest } = await pack(new LocalFiles(), dir, fileClient);
  const packed = sha256Of(Buffer.from("onetwo"));
  expect([...uploads.keys()]).toEqual([packed, sha256Of(large), manifest]);
  expect(decodeManifest(uploads.get(manifest)).slice(1, 3)).toMatchObject([
    { path: "a", pack: packed, offset: 0 },
    { path: "b", pack: packed, offset: 3 },
  ]);
});
