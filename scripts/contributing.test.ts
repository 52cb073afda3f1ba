import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

const page = readFileSync("CONTRIBUTING.md", "utf8");

test("every path in CONTRIBUTING.md exists", () => {
  const paths = page.match(/(?<=`)(proto|packages|services|scripts|test|docs)\/[\w./-]+(?=`)/g) ?? [];
  expect(paths).toContain("proto/muster/v1/job.proto");
  expect(paths.filter((path) => !existsSync(path))).toEqual([]);
});

test("every step of its job names a function that the file has", () => {
  const steps = [...page.matchAll(/^\| \d+ +\| `(.+?)` +\| `(.+?)`/gm)].map(([, file, name]) => ({ file, name }));
  expect(steps.length).toBeGreaterThan(10);
  const declares = ({ file, name }) => new RegExp(`[ *"\n]${name}(\\(|",| \\{)`).test(readFileSync(file, "utf8"));
  expect(steps.filter((step) => !declares(step))).toEqual([]);
});
