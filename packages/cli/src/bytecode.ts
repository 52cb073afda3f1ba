import type { Script } from "node:vm";

// An `import` would load all that these modules can lazily export.
const { existsSync, readFileSync, statSync, writeFileSync } = process.getBuiltinModule("node:fs");
const { createRequire } = process.getBuiltinModule("node:module");
const vm = process.getBuiltinModule("node:vm");

/**
 * V8 takes the bytecode of another build of Node, and of any script of the same length, and may then crash. So the
 * file's name identifies the build of Node, and the script's own name must identify its text.
 */
function bytecodePathOf(script: string): string {
  return `${script}.${process.version}-${process.arch}-${statSync(process.execPath).size}.bytecode`;
}

function compile(filename: string, cachedData?: Buffer): Script {
  return new vm.Script(`(function (require) {${readFileSync(filename, "utf8")}\n})`, { filename, cachedData });
}

/** For the build. The script must be CommonJS that exports nothing. */
export function saveBytecode(script: string): void {
  const { setFlagsFromString } = process.getBuiltinModule("node:v8");
  // V8 would leave each function until its first call. It takes bytecode only under the flags that it was saved under.
  setFlagsFromString("--no-lazy");
  const compiled = compile(script);
  setFlagsFromString("--lazy");
  writeFileSync(bytecodePathOf(script), compiled.createCachedData());
}

/** Any Node but the one that made the build finds no bytecode, and compiles the script as usual. */
export function runWithBytecode(script: string): void {
  const path = bytecodePathOf(script);
  compile(script, existsSync(path) ? readFileSync(path) : undefined).runInThisContext()(createRequire(script));
}
