import type { Json, Result } from "@muster/client";
import { expect, test } from "vitest";
import { moduleTextOf } from "./module-text.ts";
import { bodyOf } from "./result-text.ts";

function shown(name: string, value: Json, more: Partial<Result> = {}, withDiff = false): string | undefined {
  const text = moduleTextOf(name, { job: "1", agent: "a", status: "succeeded", value, ...more }, withDiff);
  return text && text.status + bodyOf(text);
}

test("says ok or changed, and leaves out times and the chatter of tools", () => {
  expect(shown("ansible.builtin.ping", { ping: "pong" })).toBe("ok");
  expect(shown("ansible.builtin.apt", { changed: true, cache_update_time: 17, stdout: "Reading..." })).toBe("changed");
  expect(shown("mine", { changed: false, skipped: true, msg: "no\ncheck mode" })).toBe(
    "ok, module skipped: no check mode",
  );
});

test("keeps a command's output, a failure's message and warnings", () => {
  const value = { changed: true, rc: 2, start: "12:00", stdout: "a\nb", stderr: "\x1b]0;c", warnings: ["old"] };
  expect(shown("ansible.builtin.command", value, { status: "failed", error: "non-zero return code" })).toBe(
    "failed, exit 2: non-zero return code\n  a\n  b\n! \\x1b]0;c\n! warning: old",
  );
});

test("shows a diff only if it was asked for", () => {
  const value = { changed: true, diff: { before: "a\n", after: "b\n" } };
  expect(shown("ansible.builtin.file", value)).toBe("changed");
  expect(shown("ansible.builtin.file", value, {}, true)).toMatch(/^changed\n.*\n {2}-a\n {2}\+b$/s);
});

test("leaves alone the data that a function of the user's own returns, and built-in functions", () => {
  expect([shown("disk.free", { bytes: 5 }), shown("file.write", { changed: true })]).toEqual([undefined, undefined]);
});
