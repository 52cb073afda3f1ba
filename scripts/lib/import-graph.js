import { existsSync, readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { build } from "esbuild";

/**
 * All paths here are relative to the top of the checkout.
 *
 * @typedef {object} Workspace
 * @property {string} name
 * @property {string} folder
 * @property {string[]} dependencies
 * @property {Record<string, string>} exports
 *
 * @typedef {object} Import
 * @property {string} file the file that imports
 * @property {Workspace} from that file's workspace
 * @property {string} specifier as it is written
 * @property {string} [packageName] absent if the specifier is a path
 * @property {Workspace} [to] the workspace that it leads into, if any
 * @property {string} [target] the file that it leads to, unless that is in an outside package
 *
 * @typedef {object} Graph
 * @property {string[]} rootDependencies
 * @property {Workspace[]} workspaces
 * @property {Import[]} imports
 */

/**
 * Reads the workspaces of a checkout and every import in their code, other than those of Node's own modules.
 *
 * @param {string} root
 * @returns {Promise<Graph>}
 */
export async function readImportGraph(root) {
  const manifest = readManifest(root);
  const workspaces = readWorkspaces(root, manifest.workspaces);
  const imports = [];
  for (const from of workspaces) {
    for (const [file, specifiers] of await readSpecifiers(root, sourceFiles(root, from.folder))) {
      for (const specifier of specifiers)
        imports.push({ file, from, specifier, ...follow(file, specifier, workspaces) });
    }
  }
  return {
    rootDependencies: Object.keys({ ...manifest.dependencies, ...manifest.devDependencies }),
    workspaces,
    imports,
  };
}

/** @param {string} folder */
function readManifest(folder) {
  return JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
}

/**
 * @param {string} root
 * @param {string[]} patterns each of the form "packages/*"
 * @returns {Workspace[]}
 */
function readWorkspaces(root, patterns) {
  return patterns
    .map(dirname)
    .flatMap((parent) => readdirSync(join(root, parent)).map((name) => join(parent, name)))
    .filter((folder) => existsSync(join(root, folder, "package.json")))
    .map((folder) => {
      const { name, dependencies = {}, exports = {} } = readManifest(join(root, folder));
      return { name, folder, dependencies: Object.keys(dependencies), exports };
    });
}

/**
 * @param {string} root
 * @param {string} folder
 * @returns {string[]}
 */
function sourceFiles(root, folder) {
  return readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return ["node_modules", "fixtures"].includes(entry.name) ? [] : sourceFiles(root, path);
    return /(?<!\.d)\.([cm]?[jt]s|tsx)$/.test(path) ? [path] : [];
  });
}

/**
 * @param {string} root
 * @param {string[]} files
 * @returns {Promise<[file: string, specifiers: string[]][]>}
 */
async function readSpecifiers(root, files) {
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: files.map((file, index) => ({ in: `./${file}`, out: String(index) })),
    outdir: "unwritten",
    write: false,
    bundle: true,
    metafile: true,
    format: "esm",
    platform: "node",
    preserveSymlinks: true,
    logLevel: "silent",
    tsconfigRaw: { compilerOptions: { verbatimModuleSyntax: true } },
    plugins: [listImports],
  });
  return Object.entries(metafile.inputs).map(([file, { imports }]) => [
    file,
    [...new Set(imports.map(({ path }) => path))].filter((path) => !isBuiltin(path)),
  ]);
}

/** @type {import("esbuild").Plugin} */
const listImports = {
  name: "list-imports",
  setup(plugin) {
    // Nothing is followed, so a .lua file or a package that is not installed is just a name.
    plugin.onResolve({ filter: /^/ }, ({ kind, path }) => (kind === "entry-point" ? null : { path, external: true }));
    // esbuild drops imports of types unseen, but they tie packages together as much as any other.
    plugin.onLoad({ filter: /\.([cm]?ts|tsx)$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace(
        /^(import|export) type (?=(\{[^}]*\}|\*( as \w+)?|\w+) from )/gm,
        "$1 ",
      ),
      loader: path.endsWith("x") ? "tsx" : "ts",
    }));
  },
};

/**
 * @param {string} file
 * @param {string} specifier
 * @param {Workspace[]} workspaces
 * @returns {Pick<Import, "packageName" | "to" | "target">}
 */
function follow(file, specifier, workspaces) {
  if (specifier.startsWith(".")) {
    const target = join(dirname(file), specifier);
    return { target, to: workspaces.find(({ folder }) => `${target}/`.startsWith(`${folder}/`)) };
  }
  const packageName = specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
  const to = workspaces.find(({ name }) => name === packageName);
  const exported = to?.exports[`.${specifier.slice(packageName.length)}`];
  return { packageName, to, target: to && exported && join(to.folder, exported) };
}
