import { readFile } from "node:fs/promises";
import { luaModule } from "./lua-module.js";

/** @type {import("esbuild").Plugin} */
export const luaPlugin = {
  name: "lua",
  setup: ({ onLoad }) =>
    onLoad({ filter: /\.lua$/ }, async ({ path }) => ({ contents: luaModule(await readFile(path, "utf8")) })),
};
