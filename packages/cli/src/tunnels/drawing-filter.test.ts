import fc from "fast-check";
import { expect, test } from "vitest";
import { DrawingFilter } from "./drawing-filter.ts";

function filtered(pieces: string[]): string {
  const filter = new DrawingFilter();
  return pieces.map((piece) => filter.filter(piece)).join("");
}

test("what draws is kept, however it is split", () => {
  const text = "\x1b[?1049h\x1b[2J\x1b[1;38:2::1:2:3mé\x1b(0q\x1b(B\x1b[5;10H\x1b7\b\t\r\n\x1b[?25l";
  expect([filtered([text]), filtered([...text])]).toEqual([text, text]);
});

test.each([
  ["the clipboard", "\x1b]52;c;ZXZpbA==\x07"],
  ["the title", "\x1b]0;title\x1b\\"],
  ["a report of the title", "\x1b[21t"],
  ["a report of the cursor", "\x1b[6n"],
  ["the terminal's attributes", "\x1b[>c\x1bZ\x05"],
  ["a setting's value", "\x1bP$qm\x1b\\\x1b[?2004$p"],
  ["the mouse and the keyboard", "\x1b[?1003h\x1b[>4;2m\x1b[>1u"],
  ["C1 controls", "\x9b\x9d\x90"],
])("what asks for or sets %s is dropped, however it is split", (_name, sequence) => {
  expect([filtered([`a${sequence}b`]), filtered([...`a${sequence}b`])]).toEqual(["ab", "ab"]);
});

test("a control string that is cancelled, or never ended, does not hide what follows", () => {
  expect(filtered(["a\x1b]\x18b"])).toBe("ab");
  expect(filtered(["\x1bP", ..."x".repeat(5000), "shown"])).toMatch(/^x+shown$/);
});

test("dropping one sequence never joins two pieces into another", () => {
  const pieces = fc.array(fc.constantFrom("\x1b", "[", "]", "6", "n", "m", "\x07", "\x00", "\\", "P", "\x1b[6n"), {
    maxLength: 12,
  });
  // biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
  const onlyDraws = (text: string): boolean => !text.replace(/\x1b\[6*[mP]/g, "").includes("\x1b");
  fc.assert(
    fc.property(pieces, (each) => onlyDraws(filtered(each))),
    { seed: 1, numRuns: 3000 },
  );
});
