import { spawn } from "node:child_process";
import { once } from "node:events";
import { fchmodSync, readlinkSync } from "node:fs";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "@muster/protocol";

// Node has no calls for ACLs or extended attributes. GNU cp has, and is on nearly every Linux, where Python and
// setfacl may not be. It is given open files, never paths that someone could change.

/** `unsupported`: this machine has no way to do it. `failed`: this user may not, or the file system would not. */
export type Copied = "done" | "unsupported" | "failed";

interface Pair {
  readonly from: number;
  readonly to: number;
}

/** `all` brings the SELinux label where there is one. Naming `xattr` as well makes a failure to copy one an error. */
const cpOptions = ["--attributes-only", "--preserve=all,xattr", "--no-preserve=ownership,timestamps,links"];

/** As many as a transfer has under way. */
const fullBatch = 64;
const firstWaitMs = 2;
const lullMs = 10;

let gathering: { readonly pairs: Pair[]; readonly outcomes: Promise<Copied[]> } | undefined;
let running: Promise<unknown> = Promise.resolve();

/**
 * Gives one open file the mode, ACL and extended attributes of another. Starting a program costs
 * more than writing a small file, so calls that come close together share one.
 */
export async function copyAttributes(from: number, to: number): Promise<Copied> {
  if (gathering === undefined) {
    const pairs: Pair[] = [];
    const outcomes = running.then(async () => {
      await untilLull(pairs);
      gathering = undefined;
      return copyAll(pairs);
    });
    gathering = { pairs, outcomes };
    running = outcomes.catch(() => {});
  }
  const index = gathering.pairs.push({ from, to }) - 1;
  return (await gathering.outcomes)[index] ?? "failed";
}

/** A file that comes alone waits once, and briefly. */
async function untilLull(pairs: readonly Pair[]): Promise<void> {
  for (let seen = 0; seen < pairs.length && pairs.length < fullBatch; ) {
    seen = pairs.length;
    await sleep(seen === 1 ? firstWaitMs : lullMs);
  }
}

async function copyAll(pairs: readonly Pair[]): Promise<Copied[]> {
  if (process.platform !== "linux") return pairs.map(() => "unsupported");
  if (await copy(pairs)) return verify(pairs);
  if ((await run("cp", ["--attributes-only", "--version"])) === undefined) return pairs.map(() => "unsupported");
  const outcomes: Copied[] = [];
  for (const pair of pairs) {
    // The attempt that failed may have made it read-only.
    fchmodSync(pair.to, 0o600);
    outcomes.push(...(pairs.length === 1 ? [await whyNot(pair)] : await copyAll([pair])));
  }
  return outcomes;
}

/** A cp that was built without extended attributes fails even for a source that has none. */
async function whyNot({ to }: Pair): Promise<Copied> {
  const printed = await run("cp", [...cpOptions, "/proc/self/status", pathOfDescriptor(3)], new Map([[3, to]]));
  return printed === undefined ? "unsupported" : "failed";
}

async function copy(pairs: readonly Pair[]): Promise<boolean> {
  // cp copies many files only to the same names in one folder. So each source is handed over under the number that
  // its target has here, and the folder is this process's table of descriptors.
  const numbered = new Map(pairs.map(({ from, to }) => [to, from]));
  const operands = [...[...numbered.keys()].map(pathOfDescriptor), `/proc/${readlinkSync("/proc/self")}/fd`];
  return (await run("cp", [...cpOptions, ...operands], numbered)) !== undefined;
}

/** From coreutils 9.2 on, cp may leave the target an ACL that it inherited, when the source has none to put over it. */
async function verify(pairs: readonly Pair[]): Promise<Copied[]> {
  const numbered = new Map(pairs.flatMap(({ from, to }) => [from, to]).map((fd, i) => [3 + i, fd]));
  const listing = await run("ls", ["-nLU", ...[...numbered.keys()].map(pathOfDescriptor)], numbered);
  // As in "-rw-rw----+", where the plus stands for an ACL.
  const rights = listing?.match(/^-.{9}\+?/gm) ?? [];
  return pairs.map((_, i) => (rights[2 * i] && rights[2 * i] === rights[2 * i + 1] ? "done" : "unsupported"));
}

function pathOfDescriptor(fd: number): string {
  return `/proc/self/fd/${fd}`;
}

/** What the program printed, or nothing if it is missing, fails or warns. `files` maps its descriptors to ours. */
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
