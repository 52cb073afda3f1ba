import { expect, test } from "vitest";
import { exclusionsOf } from "./exclusions.ts";
import { checkMayDeleteIn } from "./system-folders.ts";

/** A path that ends in a slash is a folder. */
const paths = ["a.log", ".log", "x/", "x/a.log", "x/y/", "x/y/z", "w/x/", "w/x/y", "w/w/x"];

test.each([
  ["*.log", ["a.log", ".log", "x/a.log"]],
  ["/*.log", ["a.log", ".log"]],
  ["./a.log", ["a.log"]],
  ["x", ["x/", "w/x/", "w/w/x"]],
  ["x/", ["x/", "w/x/"]],
  ["x/y", ["x/y/", "w/x/y"]],
  ["/x/*", ["x/a.log", "x/y/"]],
  ["/x/**", ["x/a.log", "x/y/", "x/y/z"]],
  ["/w/**/x", ["w/x/", "w/w/x"]],
  ["[^a-y]", ["x/y/z"]],
  ["A.LOG", []],
])("%s excludes %j", (glob, excluded) => {
  const isExcluded = exclusionsOf([glob]);
  expect(paths.filter((path) => isExcluded(path.replace(/\/$/, ""), path.endsWith("/")))).toEqual(excluded);
});

test.each(["", "/", "../x", "a**", "a\\*", "*.[[:digit:]]"])(
  "refuses the glob %j, which would not match what was meant",
  (glob) => {
    expect(() => exclusionsOf([glob])).toThrow(`cannot exclude ${JSON.stringify(glob)}`);
  },
);

test("refuses to delete in a folder of the system or in the home folder, however it is spelt", () => {
  for (const path of ["/", "//", "/etc/", "/srv/..", "/var/./lib", "/home/ann"])
    expect(() => checkMayDeleteIn(path, "/home/ann"), path).toThrow("--delete is refused");
  for (const path of ["/etc/nginx", "/srv", "/home/ann/site", "etc"])
    expect(() => checkMayDeleteIn(path, "/home/ann"), path).not.toThrow();
});
