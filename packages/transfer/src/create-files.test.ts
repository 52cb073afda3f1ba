import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchDir } from "../../../test/support/muster.ts";
import { LocalFiles } from "./local-files.ts";

function setUp(folder = "", options = {}) {
  const dir = scratchDir();
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const root = join(dir, "root");
  mkdirSync(root);
  const files = Array.from({ length: 200 }, (_, i) => ({ path: `${folder}f${i}`, data: Buffer.from(`${i}`), options }));
  return { dir, root, files };
}

/** Puts a script in the place of `sync`. */
function replaceSync(dir: string, script: string): void {
  writeFileSync(join(dir, "sync"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  vi.stubEnv("PATH", `${dir}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
}

test("syncs once, when every file has been written and none has its name", async () => {
  const { dir, root, files } = setUp("", { mode: 0o604 });
  replaceSync(dir, `ls -A "$2" >> '${dir}/seen'`);
  const announced: string[] = [];
  const created = await new LocalFiles({ onTempFile: (path) => announced.push(path) }).createFiles(root, files);

  const seen = readFileSync(join(dir, "seen"), "utf8").trim().split("\n");
  expect(seen.map((name) => join(root, name)).sort()).toEqual(announced.sort());
  expect([created.size, seen.length, readdirSync(root).length]).toEqual([200, 200, 200]);
  expect([readFileSync(join(root, "f7"), "utf8"), statSync(join(root, "f7")).mode & 0o777]).toEqual(["7", 0o604]);
});

test("creates nothing if the sync fails", async () => {
  const { dir, root, files } = setUp();
  replaceSync(dir, "exit 1");
  expect([(await new LocalFiles().createFiles(root, files)).size, readdirSync(root)]).toEqual([0, []]);
});

test("creates nothing if a file's own fsync fails, whatever the sync said", async () => {
  const { dir, root, files } = setUp();
  // A named pipe cannot be synced.
  replaceSync(dir, `set -- '${root}'/.muster-*; rm "$1"; mkfifo "$1"`);
  expect([(await new LocalFiles().createFiles(root, files)).size, readdirSync(root)]).toEqual([0, []]);
});

test("leaves out a file that exists", async () => {
  const { root, files } = setUp();
  writeFileSync(join(root, "f7"), "old");
  const created = await new LocalFiles().createFiles(root, files);
  expect([created.size, created.has("f7"), readFileSync(join(root, "f7"), "utf8")]).toEqual([199, false, "old"]);
  expect(readdirSync(root)).toHaveLength(200);
});

test("follows no link below the root", async () => {
  const { dir, root, files } = setUp("link/");
  symlinkSync(dir, join(root, "link"));
  expect([(await new LocalFiles().createFiles(root, files)).size, readdirSync(dir)]).toEqual([0, ["root"]]);
});

test("leaves nothing when it is stopped", async () => {
  const { root, files } = setUp();
  const stop = new AbortController();
  const onTempFile = () => readdirSync(root).length === 100 && stop.abort(new Error("stopped"));
  await expect(new LocalFiles({ signal: stop.signal, onTempFile }).createFiles(root, files)).rejects.toThrow("stopped");
  expect(readdirSync(root)).toEqual([]);
});
