/**
 * Turns a Lua file into a JavaScript module, for the bundler and the test runner. A line such as
 *
 *   -- @include ./jobs.lua
 *
 * becomes an import. The default export is a `LuaFile`, which `Script` in packages/runtime joins with its includes.
 *
 * @param {string} source
 */
export function luaModule(source) {
  const paths = includesOf(source);
  const imports = paths.map((path, i) => `import include${i} from ${JSON.stringify(path)};\n`);
  const includes = paths.map((_, i) => `include${i}`);
  return `${imports.join("")}export default { source: ${JSON.stringify(source)}, includes: [${includes.join(", ")}] };\n`;
}

/** @param {string} source */
export function includesOf(source) {
  return [...source.matchAll(/^-- @include (\S+)/gm)].map(([, path = ""]) => path);
}
