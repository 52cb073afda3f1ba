// `npm run lint`: runs every check that is not a test, reports each, and fails if any of them does.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { importTypeScript } from "./lib/import-typescript.js";
import { root } from "./lib/root.js";
import { run } from "./lib/run.js";
import { install } from "./lib/set-up.js";

await install();
await import("./generate.js");

const released = "proto/released.binpb";

/**
 * Each returns an exit status, or the reason that it has nothing to check.
 *
 * @type {Record<string, () => Promise<number | string>>}
 */
const checks = {
  biome: () => npmTool("biome", "ci"),
  "buf lint": () => npmTool("buf", "lint"),
  "buf format": () => npmTool("buf", "format", "--diff", "--exit-code"),
  "buf breaking": async () =>
    existsSync(join(root, released)) ? npmTool("buf", "breaking", "--against", released) : `there is no ${released}`,
  "ruff check": () => fetchedTool("ruff", "check"),
  "ruff format": () => fetchedTool("ruff", "format", "--check"),
  tsc: () => npmTool("tsc"),
  "tsc for the console": () => npmTool("tsc", "-p", "packages/console"),
  mypy: async () => {
    const files = pythonSources(".");
    return files.length > 0 ? fetchedTool("mypy", "--strict", ...files) : "there is no Python source";
  },
  "import rules": () => run(process.execPath, ["scripts/check-imports.js"]),
};

const report = [];
for (const [name, check] of Object.entries(checks)) {
  console.log(`== ${name}`);
  const outcome = await check().catch((error) => {
    console.error(error.message);
    return 1;
  });
  if (typeof outcome === "string") {
    report.push(`skipped  ${name}: ${outcome}`);
  } else if (outcome === 0) {
    report.push(`ok       ${name}`);
  } else {
    report.push(`FAILED   ${name}`);
    process.exitCode = 1;
  }
}
console.log(`\n${report.join("\n")}`);

/**
 * @param {string} name
 * @param {string[]} args
 */
function npmTool(name, ...args) {
  return run(join(root, "node_modules", ".bin", name), args);
}

/**
 * @param {"ruff" | "mypy"} name
 * @param {string[]} args
 */
async function fetchedTool(name, ...args) {
  const { program } = await importTypeScript("test/support/programs.ts");
  return run(await program(name), args);
}

/**
 * The Python files under a folder, other than tests and what is installed or generated.
 *
 * @param {string} folder
 * @returns {string[]}
 */
function pythonSources(folder) {
  const leftOut = /^(\..*|node_modules|dist|generated|fixtures|tests?|test_.*\.py|.*_test\.py|.*_pb2(_grpc)?\.py)$/;
  return readdirSync(join(root, folder), { withFileTypes: true })
    .filter((entry) => !leftOut.test(entry.name))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return pythonSources(path);
      return path.endsWith(".py") ? [path] : [];
    });
}
