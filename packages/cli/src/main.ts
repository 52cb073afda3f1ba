#!/usr/bin/env node
// A job often takes less time than Node needs to load the command. So the commands that start one are also
// built as a single script, with its bytecode beside it. Another release of Node ignores that, and compiles.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Script } from "node:vm";
import { builtPath } from "./built.ts";

const name = process.argv[process.argv[2] === "--dir" ? 4 : 2] ?? "";

if (["run", "sh", "exec"].includes(name)) {
  const filename = builtPath("run-only.js");
  const cachedData = readFileSync(builtPath("run-only.bytecode"));
  const script = new Script(readFileSync(filename, "utf8"), { filename, cachedData });
  await script.runInThisContext()(createRequire(filename)).ended;
} else {
  await import("./every-command.ts");
}
