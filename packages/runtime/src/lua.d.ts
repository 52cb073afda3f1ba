/** scripts/lib/lua-module.js makes this of a Lua file, for the bundler and the test runner. */
declare module "*.lua" {
  const file: import("./lua-file.ts").LuaFile;
  export default file;
}
