import fc from "fast-check";
import { expect, test } from "vitest";
import { OutputLines } from "./output-lines.ts";

function inPieces(text: string, size: number): OutputLines {
  const [output, bytes] = [new OutputLines(), Buffer.from(text)];
  for (let at = 0; at < bytes.length; at += size) output.append(bytes.subarray(at, at + size));
  return output;
}

const line = fc.string({ unit: fc.constantFrom("a", "B", "é", "😀", " "), maxLength: 6 });

test("reads and searches as splitting the whole text would, however it arrived", () => {
  const given = [
    fc.array(line, { minLength: 1, maxLength: 700, size: "max" }),
    fc.integer({ min: 1, max: 99 }),
    fc.nat(750),
  ] as const;
  const property = fc.property(...given, (lines, size, first) => {
    const output = inPieces(`${lines.join("\n")}\n`, size);
    expect([output.lines, output.read(first, 20)]).toEqual([lines.length, lines.slice(first, first + 20)]);
    const matches = lines.flatMap((text, i) => (i >= first && text.includes("Bé") ? i : []));
    expect(output.search("bé", first, 5)).toEqual(matches.slice(0, 5));
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test("cuts a long line between characters, and finds text that lies across the cut", () => {
  const text = `a${"😀".repeat(255)}needle${"😀".repeat(600)}`;
  const output = inPieces(text, 7);
  const lines = output.read(0, 10);
  expect([lines.join(""), lines.length, output.lines]).toEqual([text, 4, 4]);
  expect(Math.max(...lines.map((each) => Buffer.byteLength(each)))).toBe(1024);
  expect(output.search("needle", 0, 10)).toEqual([0]);
});

test("gives a line of exactly the limit no empty line after it, and drops a CR before an LF", () => {
  expect(inPieces(`${"x".repeat(1024)}\nb\r\nc`, 1024).read(0, 9)).toEqual(["x".repeat(1024), "b", "c"]);
});
