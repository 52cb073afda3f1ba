import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { extname, join } from "node:path";
import { build } from "esbuild";
import { root } from "./root.js";

/**
 * The console uses pure functions from packages that also have code for Node. That code is unused, and so dropped.
 *
 * @type {import("esbuild").Plugin}
 */
const withoutNode = {
  name: "without-node",
  setup: (plugin) => plugin.onResolve({ filter: /^node:/ }, () => ({ external: true, sideEffects: false })),
};

/**
 * Writes `index.html`, and under `assets` the files that it names. Returns the files that went into them.
 *
 * @param {string} folder
 * @returns {Promise<string[]>}
 */
export async function buildConsole(folder) {
  const assets = join(folder, "assets");
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: { console: "packages/console/src/main.tsx" },
    outdir: assets,
    entryNames: "[name]-[hash]",
    publicPath: "/assets",
    bundle: true,
    format: "esm",
    target: ["chrome123", "firefox128", "safari17.5"],
    loader: { ".svg": "file", ".woff2": "file" },
    define: { "process.env.NODE_ENV": '"production"' },
    plugins: [withoutNode],
    minify: true,
    metafile: true,
    logLevel: "warning",
  });
  const outputs = Object.values(metafile.outputs);
  const leaked = outputs.flatMap(({ imports }) => imports).find(({ external }) => external);
  if (leaked) throw new Error(`the console needs ${leaked.path}, which a browser does not have`);

  const names = readdirSync(assets);
  const page = readFileSync(join(root, "packages/console/index.html"), "utf8").replace(
    /\{\{(\.\w+)\}\}/g,
    (_, extension) => `/assets/${names.find((name) => extname(name) === extension)}`,
  );
  writeFileSync(join(folder, "index.html"), page);
  return outputs.flatMap(({ inputs }) => Object.keys(inputs));
}
