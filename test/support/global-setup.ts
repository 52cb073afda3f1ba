import { messageOf } from "@muster/protocol";
import { rootTestsNote, rootTestsWanted } from "./as-root.ts";
import { program, testPrograms } from "./programs.ts";

/** Fetches programs before the workers start, so that no test spends its time limit on a download. */
export default async function setup(): Promise<() => void> {
  // A program that cannot be had fails the tests that need it; the others can still run.
  await Promise.all(testPrograms.map((name) => program(name).catch((error) => console.error(messageOf(error)))));
  // Said at the end, where it is seen.
  return () => void (rootTestsWanted || console.error(rootTestsNote));
}
