import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, extname, join } from "node:path";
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
 * Has the console fetch the terminal's file where it imports the terminal. esbuild's own splitting would also move its
 * helpers to a third file, which every page had to wait for.
 *
 * @param {string} name
 * @returns {import("esbuild").Plugin}
 */
const withTerminalAt = (name) => ({
  name: "terminal-apart",
  setup: (plugin) =>
    plugin.onResolve({ filter: /\/screen\.ts$/ }, ({ kind }) =>
      kind === "dynamic-import" ? { path: `/assets/${name}`, external: true } : undefined,
    ),
});

/**
 * Writes `index.html`, and under `assets` the files that it names. Returns the files that went into them.
 *
 * @param {string} folder
 * @returns {Promise<string[]>}
 */
export async function buildConsole(folder) {
  const assets = join(folder, "assets");
  const terminal = await bundle(assets, { terminal: "packages/console/src/tunnels/screen.ts" });
  const terminalName = basename(Object.keys(terminal).join());
  const main = await bundle(assets, { console: "packages/console/src/main.tsx" }, withTerminalAt(terminalName));
  const outputs = Object.values({ ...terminal, ...main });
  const leaked = outputs.flatMap(({ imports }) => imports).find(({ path }) => path.startsWith("node:"));
  if (leaked) throw new Error(`the console needs ${leaked.path}, which a browser does not have`);

  const names = readdirSync(assets).filter((name) => name !== terminalName);
  const page = readFileSync(join(root, "packages/console/index.html"), "utf8").replace(
    /\{\{(\.\w+)\}\}/g,
    (_, extension) => `/assets/${names.find((name) => extname(name) === extension)}`,
  );
  writeFileSync(join(folder, "index.html"), page);
  return outputs.flatMap(({ inputs }) => Object.keys(inputs));
}

/**
 * Returns the files that it wrote, by their paths.
 *
 * @param {string} outdir
 * @param {Record<string, string>} entryPoints
 * @param {import("esbuild").Plugin[]} plugins
 */
async function bundle(outdir, entryPoints, ...plugins) {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints,
    outdir,
    entryNames: "[name]-[hash]",
    publicPath: "/assets",
    bundle: true,
    format: "esm",
    target: ["chrome123", "firefox128", "safari17.5"],
    loader: { ".svg": "file", ".woff2": "file" },
    define: { "process.env.NODE_ENV": '"production"' },
    plugins: [withoutNode, ...plugins],
    minify: true,
    metafile: true,
    logLevel: "warning",
  });
  return metafile.outputs;
}
