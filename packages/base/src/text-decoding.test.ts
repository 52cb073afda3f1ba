import { expect, test } from "vitest";
import { cleanScript } from "./text-decoding.ts";

const latin1 = (text: string) => Buffer.from(text, "latin1");

test.each([
  ["a BOM and CRLF", "\xef\xbb\xbfa\r\nb\r\n", "a\nb\n"],
  ["the BOM of UTF-16", "\xff\xfea\0\r\0\n\0", "a\n"],
  ["CRLF on some lines only", "a\nb\r\nc\n", "a\nb\nc\n"],
  ["CRLF in another encoding", "\xe9\r\nb\r\n", "\xe9\nb\n"],
])("mends a script with %s", (_, saved, clean) => {
  expect(cleanScript(latin1(saved)).toString("latin1")).toBe(clean);
});

test.each(["printf 'a\rb'", "#!/bin/sh\nprintf 'a\rb'\n", "\x7fELF\r\n\0"])("leaves %j alone", (saved) => {
  expect(cleanScript(latin1(saved))).toEqual(latin1(saved));
});

test("refuses a script that a shell would take for one comment", () => {
  expect(() => cleanScript(latin1("#!/bin/sh\rreboot\r"))).toThrow("its lines end with CR alone");
});
