import { expect, test } from "vitest";
import { Controls } from "./controls.ts";

test("a flood of sizes and signals is folded, and the last size is not lost", async () => {
  const passed = [];
  const controls = new Controls({ resize: ({ rows }) => passed.push(rows), signal: (name) => passed.push(name) });
  for (let rows = 1; rows <= 1000; rows++) {
    controls.resize({ columns: 80, rows });
    controls.signal(rows % 2 ? "SIGUSR1" : "SIGTERM");
  }
  await expect.poll(() => passed).toEqual([1, 1000, "SIGUSR1", "SIGTERM"]);
});
