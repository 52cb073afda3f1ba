import { excerpt } from "@muster/base";
import type { Mesh, UnknownKey } from "@muster/client";
import { describeUnknownKey, invalid } from "@muster/protocol";
import { foldIds, plural } from "@muster/text";
import { Option } from "commander";
import { confirm } from "./confirm.ts";
import { warn } from "./display/terminal.ts";

interface CheckFlags {
  readonly strict?: boolean | undefined;
  readonly canary?: string | undefined;
}

/** The mesh reports a key again when it acts on a target that was checked first. */
const warned = new Set<string>();

export function strictOption(): Option {
  return new Option("--strict", "refuse a target that names a label or a fact which no member has, except as KEY:*");
}

export function warnOfUnknownKeys(keys: readonly UnknownKey[] = []): void {
  for (const warning of keys.map(describeUnknownKey)) {
    if (!warned.has(warning)) warn(warning);
    warned.add(warning);
  }
}

/** For a target that is stored for later, when some member may well have the key. */
export async function warnOfKeysIn(mesh: Mesh, target: string | undefined): Promise<void> {
  if (target && mayHaveKeys(target)) warnOfUnknownKeys((await mesh.members(target, { limit: 1 })).unknownKeys);
}

/**
 * At a terminal, asks before a command acts on a target with a key that no member has. Other callers are spared the
 * round trip, and get their warning with the mesh's answer.
 */
export async function confirmKeysIn(mesh: Mesh, target: string, { strict, canary }: CheckFlags): Promise<void> {
  if (strict || !canAsk()) return;
  await confirmKeys(mesh, "The target", target);
  if (canary) await confirmKeys(mesh, "The canary target", canary);
}

async function confirmKeys(mesh: Mesh, what: string, target: string): Promise<void> {
  if (!mayHaveKeys(target)) return;
  const { unknownKeys } = await mesh.members(target, { limit: 1 });
  if (unknownKeys === undefined) return;
  // Only the ids are needed, and one small fact is the least that a listing can ask for.
  const { members } = await mesh.members(target, { facts: ["kernel"] });
  // The command is about to fail for want of members.
  if (members.length === 0) return;
  warnOfUnknownKeys(unknownKeys);
  const matched = describeMembers(members.map(({ id }) => id));
  if (!(await confirm(`${what} matches ${matched}. Go on?`))) throw invalid("nothing was done");
}

export function describeMembers(ids: readonly string[]): string {
  return `${plural(ids.length, "member")}: ${excerpt(foldIds(ids), 500)}`;
}

/** Whether there is a term that reads labels or facts, or a group. */
function mayHaveKeys(target: string): boolean {
  return /[CGIJNP]\S?@/u.test(target);
}

function canAsk(): boolean {
  return process.stdin.isTTY === true && process.stderr.isTTY === true;
}
