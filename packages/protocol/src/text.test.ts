import { expect, test } from "vitest";
import { cleanScript } from "./text.ts";

const latin1 = (text: string) => Buffer.from(text, "latin1");

test.each([
  [Buffer.from("\ufeffa\r\nb\r\n"), "a\nb\n"],
  [Buffer.from("\ufeffa\r\nb", "utf16le"), "a\nb"],
  [latin1("a\rb\r"), "a\nb\n"],
  [latin1("\xe9\r\nb\r\n"), "\xe9\nb\n"],
  [latin1("a\nprintf '\r\n'"), "a\nprintf '\r\n'"],
  [latin1("\x7fELF\r\n\0"), "\x7fELF\r\n\0"],
])("makes the script %# one that a shell can run, and leaves a program alone", (saved, clean) => {
  expect(cleanScript(saved).toString("latin1")).toBe(clean);
});
