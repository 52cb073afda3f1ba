import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Facts } from "./facts.ts";
import { readFactsFile } from "./facts-file.ts";

const dir = mkdtempSync(join(tmpdir(), "muster-test-"));
afterAll(() => rmSync(dir, { recursive: true }));

function saved(name: string, content: string | Buffer): string {
  writeFileSync(join(dir, name), content);
  return join(dir, name);
}

test.each([
  ["f.yaml", "role: wéb\ncpus: 4\n"],
  ["f.yaml", "\ufeff---\r\n\r\nrole: wéb\r\n# note\r\ncpus: 4"],
  ["f.yml", Buffer.from("\ufeffrole: wéb\r\ncpus: 4\r\n", "utf16le")],
  ["f.json", '\ufeff\r\n{\r\n\t"role": "wéb",\r\n\t"cpus": 4\r\n}\r\n\r\n'],
  ["facts", '{"role": "wéb", "cpus": 4}'],
])("reads %s however it was saved", async (name, content) => {
  expect(await readFactsFile(saved(name, content))).toEqual({ role: "wéb", cpus: 4 });
});

test("does not turn a release, a mode or a word into something else", async () => {
  const facts = await readFactsFile(
    saved("f.yaml", "a: 8.10\nb: 0755\nc: no\nd: 12345678901234567890\ne: 1.5\nf: true\n1.10: key"),
  );
  expect(facts).toEqual({ a: "8.10", b: "0755", c: "no", d: "12345678901234567890", e: 1.5, f: true, "1.10": "key" });
});

test.each([
  ["f.yaml", "a: 1\nb: 2\na: 3\n", /f\.yaml, line 3: Map keys must be unique$/],
  ["f.yaml", "- a\n", /must hold names and values/],
  ["f.yaml", "a: &x [*x]\n", /cannot use .*f\.yaml/],
  ["f.json", '{\n"a": 1,\n}', /f\.json, line 3: it is not valid JSON/],
  ["f.json", '{\n"a": 1,\n"b": NaN,\n"c": 2\n}', /f\.json, line 3: it is not valid JSON/],
  ["f.yaml", Buffer.from("a: é", "latin1"), /save it as UTF-8/],
])("says what is wrong with a bad %s", async (name, content, message) => {
  await expect(Facts.load(saved(name, content))).rejects.toThrow(message);
});
