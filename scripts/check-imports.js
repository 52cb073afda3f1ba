// Checks who imports what, in this checkout or in the folder given. The rules are in lib/import-rules.js.
import { resolve } from "node:path";
import { readImportGraph } from "./lib/import-graph.js";
import { findViolations } from "./lib/import-rules.js";
import { root } from "./lib/root.js";

const violations = findViolations(await readImportGraph(resolve(process.argv[2] ?? root)));
for (const violation of violations) console.error(violation);
if (violations.length > 0) process.exitCode = 1;
