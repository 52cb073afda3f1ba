/** scripts/lib/lua-module.js makes this of a Lua file, for the bundler and the test runner. */
declare module "*.lua" {
  const file: import("./redis/lua-file.ts").LuaFile;
  export default file;
}
