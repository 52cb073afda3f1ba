import { rootTestsNote, rootTestsWanted } from "./as-root.ts";

/** The note is printed at the end, where it is seen. */
export function teardown(): void {
  if (!rootTestsWanted) console.error(rootTestsNote);
}
