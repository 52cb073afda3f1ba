import { mkdir, mkdtemp, readdir, rm, symlink, utimes, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { cacheFolder, newFolder } from "./cache.ts";
import { findProgram } from "./find-program.ts";
import type { Recipe, Source } from "./recipe.ts";

let home: string;
let said: string[];

beforeEach(async () => {
  home = await mkdtemp(join(tmpdir(), "muster-programs-"));
  said = [];
  vi.stubEnv("XDG_CACHE_HOME", home);
  vi.stubEnv("PATH", join(home, "bin"));
  await mkdir(join(home, "bin"));
});

afterEach(async () => {
  vi.unstubAllEnvs();
  await rm(home, { recursive: true });
});

/** Supplies the Node that runs this test. */
const working: Source = {
  name: "a test source",
  key: "working",
  async fetch(folder) {
    await symlink(process.execPath, join(folder, "node"));
    return join(folder, "node");
  },
};

const failing: Source = {
  name: "far away",
  key: "failing",
  async fetch(folder) {
    await writeFile(join(folder, "half"), "");
    throw new Error("the line went dead");
  },
};

function find(...sources: Source[]): Promise<string> {
  const probe = { args: ["--version"], prints: /^v\d/ };
  const recipe: Recipe = { name: "node", commands: ["node", "nodejs"], probe, sources, advice: "install Node" };
  return findProgram(recipe, (line) => said.push(line));
}

const stored = () => readdir(join(cacheFolder(), "store"));

test("prefers PATH to the cache, under any of the program's names", async () => {
  await find(working);
  await symlink(process.execPath, join(home, "bin", "nodejs"));
  expect(await find(working)).toBe(join(home, "bin", "nodejs"));
});

test.each(["exit 1", "echo ancient"])("passes over a program on PATH that does `%s`", async (script) => {
  await writeFile(join(home, "bin", "node"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  expect(await find(working)).toContain(cacheFolder());
});

test("fetches once and says so, then answers from the cache in silence", async () => {
  const first = await find(working);
  expect(await find(working)).toBe(first);
  expect(said).toEqual([expect.stringContaining(`node from a test source into ${join(home, "muster")}`)]);
});

test("falls back to the next source, and does not try the failed one again", async () => {
  expect(await find(failing, working)).toBe(await find(failing, working));
  expect(said).toHaveLength(2);
  expect(await stored()).toHaveLength(1);
});

test("says what to install, and why each source failed", async () => {
  const wrong: Source = { name: "elsewhere", key: "wrong", fetch: async () => "/bin/false" };
  await expect(find(failing, wrong)).rejects.toMatchObject({
    name: "MusterError",
    code: "FAILED_PRECONDITION",
    message: expect.stringMatching(
      /node: install Node \(from far away: the line went dead; from elsewhere: false failed/,
    ),
  });
  expect(await stored()).toEqual([]);
});

test("gives fetches that race the same program, and keeps one copy", async () => {
  const paths = await Promise.all(Array.from({ length: 8 }, () => find(working)));
  expect(new Set(paths).size).toBe(1);
  expect(await stored()).toHaveLength(1);
});

test("is neither held up nor misled by a fetch that never ended", async () => {
  await new Promise<void>((resolve) => {
    const fetch = async (folder: string) => {
      await working.fetch(folder, () => {});
      resolve();
      return new Promise<string>(() => {});
    };
    void find({ ...working, fetch });
  });
  const [unfinished] = await stored();
  expect(basename(dirname(await find(working)))).not.toBe(unfinished);
});

test("sweeps away old unfinished fetches, but neither recent ones nor old programs", async () => {
  const kept = dirname(await find(working));
  const [abandoned, recent] = [await newFolder("abandoned"), await newFolder("recent")];
  for (const folder of [kept, abandoned]) await utimes(folder, 0, 0);
  const added = dirname(await find({ ...working, key: "another" }));
  expect((await stored()).sort()).toEqual([kept, recent, added].map((folder) => basename(folder)).sort());
});

test("fetches again when the cached program no longer runs", async () => {
  const broken = await find(working);
  await rm(broken);
  const mended = await find(working);
  expect(mended).not.toBe(broken);
  expect(await find(working)).toBe(mended);
});

test("uses ~/.cache when XDG_CACHE_HOME is empty", () => {
  vi.stubEnv("XDG_CACHE_HOME", "");
  vi.stubEnv("HOME", home);
  expect(cacheFolder()).toBe(join(home, ".cache", "muster", "programs"));
});
