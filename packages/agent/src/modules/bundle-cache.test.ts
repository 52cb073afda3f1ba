import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { sha256Of } from "@muster/transfer";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchDir } from "../../../../test/support/muster.ts";
import { BundleCache } from "./bundle-cache.ts";

vi.mock("node:fs/promises", { spy: true });

const bundle = Buffer.from("a bundle");
const sha256 = sha256Of(bundle);

function setUp() {
  const dir = scratchDir();
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const download = vi.fn(() => [bundle]);
  const bundles = new BundleCache(dir).forRun(() => ({ fetch: download }));
  return { path: join(dir, sha256), download, fetch: () => bundles.fetch([sha256]) };
}

test("downloads a bundle once, and does not read it again while its file is unchanged", async () => {
  const { download, fetch } = setUp();
  await Promise.all([fetch(), fetch()]);
  vi.mocked(readFile).mockClear();
  await fetch();
  expect(download).toHaveBeenCalledOnce();
  expect(readFile).not.toHaveBeenCalled();
});

test("downloads a bundle again once its file has changed", async () => {
  const { path, fetch } = setUp();
  await fetch();
  writeFileSync(path, "damaged");
  await fetch();
  expect(readFileSync(path)).toEqual(bundle);
});
