// Redis notices a missing include only when the line that needs it runs, so this looks for one beforehand.
import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { includesOf } from "./lib/lua-module.js";

const sharedFolder = "packages/runtime/src/lua";
const folders = [sharedFolder, ...readdirSync("services").map((name) => `services/${name}/src`)];
const files = folders.flatMap((folder) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".lua"))
    .map((name) => join(folder, name)),
);

const codeOf = (file: string) => readFileSync(file, "utf8").replace(/'[^'\n]*'|--.*/g, " ");
const namesIn = (code: string, pattern: RegExp) =>
  [...code.matchAll(pattern)].flatMap(([, names]) => names.split(/,\s*/));

const includedBy = (file: string) =>
  includesOf(readFileSync(file, "utf8")).map((path) =>
    join(path.startsWith("./") ? dirname(file) : sharedFolder, basename(path)),
  );
const libraries = [...new Set(files.flatMap(includedBy))];

/** The libraries with a top-level name that the file uses and does not declare itself. */
function neededBy(file: string): string[] {
  const code = codeOf(file);
  const own = namesIn(code, /(?:\blocal (?:function )?|\bfor |\bfunction ?\w*\()(\w+(?:,\s*\w+)*)/g);
  const used = namesIn(code, /(?<![\w:])(?<![^.]\.)(\w+)\b(?! =[^=])/g).filter((name) => !own.includes(name));
  return libraries
    .filter((library) => library !== file && [sharedFolder, dirname(file)].includes(dirname(library)))
    .filter((library) =>
      namesIn(codeOf(library), /^local (?:function )?(\w+(?:, \w+)*)/gm).some((name) => used.includes(name)),
    );
}

test("finds the scripts and their libraries", () => {
  expect(libraries).toContain("services/job-result/src/lua/runs.lua");
});

test.each(files)("%s includes exactly the libraries that it uses", (file) => {
  expect(includedBy(file).sort()).toEqual(neededBy(file).sort());
});
