import { mkdir, mkdtemp, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { luaPlugin } from "./esbuild-lua.js";
import { root } from "./root.js";

/**
 * Imports a TypeScript file of the checkout, which Node 20 cannot do by itself.
 *
 * @param {string} file relative to the top of the checkout
 */
export async function importTypeScript(file) {
  // Loaded late, so that a script can import this module before it has installed anything.
  const { build } = await import("esbuild");
  const { dependencies, devDependencies } = JSON.parse(await readFile(join(root, "package.json"), "utf8"));
  // The bundle has to be inside the checkout to find the dependencies that it leaves out.
  const cache = join(root, "node_modules", ".cache");
  await mkdir(cache, { recursive: true });
  const folder = await mkdtemp(join(cache, "muster-"));
  try {
    const outfile = join(folder, "bundle.mjs");
    const external = Object.keys({ ...dependencies, ...devDependencies });
    await build({
      entryPoints: [join(root, file)],
      outfile,
      external,
      loader: { ".py": "text" },
      plugins: [luaPlugin],
      bundle: true,
      platform: "node",
      format: "esm",
    });
    return await import(pathToFileURL(outfile).href);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
