import type { SpawnOptions } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Process } from "./process.ts";

/** Tests and benchmarks run from the root of the checkout. */
export const musterPath = join(process.cwd(), "dist", "muster.js");

/** Starts the built command. */
export function startMuster(args: readonly string[], options?: SpawnOptions): Process {
  return new Process(process.execPath, [musterPath, ...args], options);
}

export function scratchDir(): string {
  return mkdtempSync(join(tmpdir(), "muster-test-"));
}

// biome-ignore lint/suspicious/noExplicitAny: tests look into whatever was printed
export function jsonLines(text: string): any[] {
  return text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}
