import { spawn } from "node:child_process";
import { once } from "node:events";
import { fchmodSync, readlinkSync } from "node:fs";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "@muster/protocol";

// Node has no calls for ACLs or extended attributes. GNU cp can copy them, and is on nearly every Linux machine, unlike
// Python and setfacl. cp is given open files, never paths that someone could swap.

/** `unsupported`: this machine has no way to do it. `failed`: this user may not, or the file system would not. */
export type CopyResult = "done" | "unsupported" | "failed";

interface Pair {
  readonly from: number;
  readonly to: number;
}

/**
 * `all` includes the SELinux label, if any. Naming `xattr` too makes cp fail if it cannot copy an extended attribute.
 */
const cpOptions = ["--attributes-only", "--preserve=all,xattr", "--no-preserve=ownership,timestamps,links"];

/** The number of files that a transfer has under way at once. */
const maxBatchSize = 64;
const firstWaitMs = 2;
const laterWaitMs = 10;

let nextBatch: { readonly pairs: Pair[]; readonly outcomes: Promise<CopyResult[]> } | undefined;
let running: Promise<unknown> = Promise.resolve();

/**
 * Gives one open file the mode, ACL and extended attributes of another. Starting cp costs more than writing a small
 * file, so calls that come close together share one cp.
 */
export async function copyAttributes(from: number, to: number): Promise<CopyResult> {
  if (nextBatch === undefined) {
    const pairs: Pair[] = [];
    const outcomes = running.then(async () => {
      await waitForMoreFiles(pairs);
      nextBatch = undefined;
      return copyAll(pairs);
    });
    nextBatch = { pairs, outcomes };
    running = outcomes.catch(() => {});
  }
  const index = nextBatch.pairs.push({ from, to }) - 1;
  return (await nextBatch.outcomes)[index] ?? "failed";
}

/** Waits until no more files arrive, or the batch is full. A single file waits only once, and briefly. */
async function waitForMoreFiles(pairs: readonly Pair[]): Promise<void> {
  for (let seen = 0; seen < pairs.length && pairs.length < maxBatchSize; ) {
    seen = pairs.length;
    await sleep(seen === 1 ? firstWaitMs : laterWaitMs);
  }
}

async function copyAll(pairs: readonly Pair[]): Promise<CopyResult[]> {
  if (process.platform !== "linux") return pairs.map(() => "unsupported");
  if (await copy(pairs)) return verify(pairs);
  if ((await run("cp", ["--attributes-only", "--version"])) === undefined) return pairs.map(() => "unsupported");
  const outcomes: CopyResult[] = [];
  for (const pair of pairs) {
    // The failed attempt may have made the target read-only.
    fchmodSync(pair.to, 0o600);
    outcomes.push(...(pairs.length === 1 ? [await classifyFailure(pair)] : await copyAll([pair])));
  }
  return outcomes;
}

/** Tries a source that has no extended attributes. If that fails too, this cp was built without support for them. */
async function classifyFailure({ to }: Pair): Promise<CopyResult> {
  const printed = await run("cp", [...cpOptions, "/proc/self/status", pathOfDescriptor(3)], new Map([[3, to]]));
  return printed === undefined ? "unsupported" : "failed";
}

async function copy(pairs: readonly Pair[]): Promise<boolean> {
  // cp copies many files only into one folder, under their own names. So the folder is this process's /proc/PID/fd, and
  // each source is passed to cp under the descriptor number that its target has in this process.
  const numbered = new Map(pairs.map(({ from, to }) => [to, from]));
  const operands = [...[...numbered.keys()].map(pathOfDescriptor), `/proc/${readlinkSync("/proc/self")}/fd`];
  return (await run("cp", [...cpOptions, ...operands], numbered)) !== undefined;
}

/**
 * Checks the result: from coreutils 9.2 on, if the source has no ACL, cp may leave the target an ACL that it inherited.
 */
async function verify(pairs: readonly Pair[]): Promise<CopyResult[]> {
  const numbered = new Map(pairs.flatMap(({ from, to }) => [from, to]).map((fd, i) => [3 + i, fd]));
  const listing = await run("ls", ["-nLU", ...[...numbered.keys()].map(pathOfDescriptor)], numbered);
  // As in "-rw-rw----+", where the plus stands for an ACL.
  const permissions = listing?.match(/^-.{9}\+?/gm) ?? [];
  return pairs.map((_, i) =>
    permissions[2 * i] && permissions[2 * i] === permissions[2 * i + 1] ? "done" : "unsupported",
  );
}

function pathOfDescriptor(fd: number): string {
  return `/proc/self/fd/${fd}`;
}

/**
 * Returns the program's stdout, or undefined if the program is missing, fails or warns. `files` maps the program's
 * descriptors to this process's.
 */
async function run(program: string, args: string[], files = new Map<number, number>()): Promise<string | undefined> {
  const passed = Array.from({ length: Math.max(2, ...files.keys()) - 2 }, (_, i) => files.get(3 + i) ?? "ignore");
  const env = { PATH: process.env.PATH, LC_ALL: "C" };
  const child = spawn(program, args, { env, cwd: "/", stdio: ["ignore", "pipe", "pipe", ...passed] });
  try {
    const printed = [child.stdout, child.stderr].map((stream) => (stream ? text(stream) : ""));
    const [[code], stdout, stderr] = await Promise.all([once(child, "close"), ...printed]);
    return code === 0 && stderr === "" ? stdout : undefined;
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
  }
}
