import { closeSync, fstatSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchDir } from "../../../../test/support/muster.ts";
import { PipePool } from "./pipe-pool.ts";

function setUp() {
  const root = scratchDir();
  const [workDir, log] = [join(root, "work"), join(root, "log")];
  mkdirSync(workDir);
  const recordBatchSize = `#!/bin/sh\necho $(($# - 2)) >> ${log}\nPATH=/usr/bin:/bin exec mkfifo "$@"\n`;
  writeFileSync(join(root, "mkfifo"), recordBatchSize, { mode: 0o755 });
  vi.stubEnv("PATH", root);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(root, { recursive: true });
  });
  return { workDir, pool: new PipePool(workDir), batchSizes: () => readFileSync(log, "utf8").trim().split("\n") };
}

test("hands out separate real pipes, and leaves no names behind", () => {
  const { pool, workDir } = setUp();
  const pipes = [...pool.takeTwo(), ...pool.takeTwo()];
  expect(pipes.every(({ writeFd }) => fstatSync(writeFd).isFIFO())).toBe(true);
  for (const [i, { writeFd }] of pipes.entries()) {
    writeFileSync(writeFd, String(i));
    closeSync(writeFd);
  }
  expect(pipes.map(({ readFd }) => readFileSync(readFd, "utf8"))).toEqual(["0", "1", "2", "3"]);
  expect(readdirSync(workDir)).toEqual([]);
});

test("makes pipes in batches that grow up to a limit", () => {
  const { pool, batchSizes } = setUp();
  for (let commands = 0; commands < 74; commands++) {
    for (const { readFd, writeFd } of pool.takeTwo()) for (const fd of [readFd, writeFd]) closeSync(fd);
  }
  expect(batchSizes()).toEqual(["4", "16", "64", "64"]);
});
