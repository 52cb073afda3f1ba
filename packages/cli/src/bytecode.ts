import { createRequire } from "node:module";
import type { Script } from "node:vm";

// An `import` would load all that these modules can lazily export.
const builtin = createRequire(process.execPath);
const { existsSync, readFileSync, statSync, writeFileSync }: typeof import("node:fs") = builtin("node:fs");
const vm: typeof import("node:vm") = builtin("node:vm");

/**
 * V8 takes the bytecode of another build of Node, and of any script of the same length, and may then crash. So the
 * file's name identifies the build of Node, and the script's own name must identify its text.
 */
function bytecodePathOf(script: string): string {
  return `${script}.${process.version}-${process.arch}-${statSync(process.execPath).size}.bytecode`;
}

function compile(filename: string, cachedData?: Buffer): Script {
  const source = `(function (require, module) {${readFileSync(filename, "utf8")}\n})`;
  return new vm.Script(source, { filename, cachedData });
}

/** For the build. Unless `isWhole`, V8 leaves each function until its first call. */
export function saveBytecode(script: string, isWhole: boolean): void {
  const { setFlagsFromString }: typeof import("node:v8") = builtin("node:v8");
  setFlagsFromString(isWhole ? "--no-lazy" : "--lazy");
  const compiled = compile(script);
  // V8 takes bytecode only under the flags that it was saved under.
  setFlagsFromString("--lazy");
  writeFileSync(bytecodePathOf(script), compiled.createCachedData());
}

/**
 * Runs a CommonJS bundle, and returns its exports. It may require another by a relative path, once. Any Node but the one
 * that made the build finds no bytecode, and compiles the script as usual.
 */
export function runWithBytecode(script: string): unknown {
  const path = bytecodePathOf(script);
  const nodeRequire = createRequire(script);
  const require = (name: string): unknown =>
    name.startsWith(".") ? runWithBytecode(nodeRequire.resolve(name)) : nodeRequire(name);
  const module = { exports: {} };
  compile(script, existsSync(path) ? readFileSync(path) : undefined).runInThisContext()(require, module);
  return module.exports;
}
