import { messageOf } from "@muster/base";
import type { TestProject } from "vitest/node";
import { rootTestsNote, rootTestsWanted } from "./as-root.ts";
import { longPrograms, program, putOnPath, quickPrograms } from "./programs.ts";

/** Fetches programs before the workers start, so that no test spends its time limit on a download. */
export default async function setup({ name }: TestProject): Promise<() => void> {
  // A program that cannot be had fails the tests that need it; the others can still run.
  const complain = (error: unknown): void => console.error(messageOf(error));
  const wanted = name === "long" ? [...quickPrograms, ...longPrograms] : quickPrograms;
  await Promise.all(wanted.map((each) => program(each).catch(complain)));
  // The workers inherit this process's PATH.
  for (const each of ["git", "python3", "ssh"] as const) await putOnPath(each).catch(complain);
  // Said at the end, where it is seen.
  return () => void (rootTestsWanted || console.error(rootTestsNote));
}
