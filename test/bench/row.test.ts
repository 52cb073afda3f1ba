import { expect, test } from "vitest";
import { once, type Row, tableOf } from "../../bench/row.ts";

test.each<[Row["unit"], number, number, Row["goal"], string]>([
  ["ms", 100, 800, { faster: 8 }, "8× less | 8× less: met"],
  ["ms", 101, 800, { faster: 8 }, "7.9× less | 8× less: **missed**"],
  ["MiB", 60, 40, { within: 1.8 }, "1.5× | 1.8×: met"],
  ["ms", 180, 80, { plus: 100 }, "+100 ms | +100 ms: met"],
  ["ms", 181, 80, { plus: 100 }, "+101 ms | +100 ms: **missed**"],
  ["ms", 2000, 30, { atMost: 2000 }, "2000 ms | 2000 ms: met"],
  ["ms", 2010, 3000, { atMost: 2000 }, "2010 ms | 2000 ms: **missed**"],
  ["jobs/s", 600, 200, { faster: 3 }, "3× as many | 3× as many: met"],
  ["jobs/s", 50, 200, { faster: 3 }, "0.25× as many | 3× as many: **missed**"],
])("judges, in %s, %d against %d by the goal %j", (unit, ours, theirs, goal, ending) => {
  const table = tableOf([{ work: "work", against: "a peer", unit, ours: once(ours), theirs: once(theirs), goal }]);
  expect(table.split("\n").at(-1)).toBe(`| work | ${ours} ${unit} | a peer | ${theirs} ${unit} | ${ending} |`);
});
