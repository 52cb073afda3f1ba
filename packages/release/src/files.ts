import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { MusterError } from "@muster/protocol";

/** Where each file of a release comes from, by its path in the release. */
export type Sources = Map<string, string>;

export interface PackageJson {
  readonly version: string;
  readonly dependencies?: Readonly<Record<string, string>>;
  readonly optionalDependencies?: Readonly<Record<string, string>>;
}

export function packageJsonIn(folder: string): PackageJson {
  return JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
}

/** Nothing runs these. esbuild's `bin` is a second copy of its program. */
const unused = /^lib\/dist\/(types|\.draft-\w+)\/|\.(map|ts)$|\/__pycache__\/|\/esbuild\/bin\//;

/** `root` is the folder that holds `dist`: a checkout, an npm package, or the `lib` of a release. */
export function sourcesOf(root: string, node: string, arch: string): Sources {
  const shell = join(root, "dist/shell");
  const sources: Sources = new Map([
    ["install.sh", join(shell, "install.sh")],
    ["bin/muster", join(shell, "muster")],
    ["muster-agent.service", join(shell, "muster-agent.service")],
    ["lib/node", node],
  ]);
  const licences = {
    LICENSE: [join(root, "LICENSE"), join(root, "../LICENSE")],
    "lib/LICENSE.node": [
      "LICENSE.node",
      "../LICENSE",
      "../share/doc/nodejs/copyright",
      "../share/doc/node/LICENSE",
    ].map((path) => join(dirname(node), path)),
  };
  for (const [path, places] of Object.entries(licences)) {
    const found = places.find(existsSync);
    if (found) sources.set(path, found);
  }
  const folders = [...dependenciesOf(root, arch)].map(
    ([name, folder]) => [`lib/node_modules/${name}`, folder] as const,
  );
  for (const [prefix, folder] of [["lib/dist", join(root, "dist")] as const, ...folders]) {
    for (const name of filesIn(folder)) {
      if (!unused.test(`${prefix}/${name}`)) sources.set(`${prefix}/${name}`, join(folder, name));
    }
  }
  return sources;
}

/** Tells two builds of one version apart, as in a checkout that has changed. */
export function buildIdOf(root: string): string {
  const dist = join(root, "dist");
  const hash = createHash("sha256");
  for (const name of filesIn(dist).filter((name) => !unused.test(`lib/dist/${name}`) && !name.endsWith(".bytecode")))
    hash.update(readFileSync(join(dist, name)));
  return hash.digest("hex");
}

function filesIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .flatMap((entry) => {
      if (entry.isDirectory()) return filesIn(join(folder, entry.name)).map((name) => `${entry.name}/${name}`);
      return entry.isFile() ? [entry.name] : [];
    })
    .sort();
}

/** The packages that the build does not bundle, by name. One that npm nested inside another comes with that one. */
function dependenciesOf(root: string, arch: string): Map<string, string> {
  const found = new Map<string, string>();
  const missing: string[] = [];
  // A Set's loop also visits what is added on the way.
  const folders = new Set([root]);
  for (const folder of folders) {
    const { dependencies = {}, optionalDependencies = {} } = packageJsonIn(folder);
    const native = Object.keys(optionalDependencies).filter((name) => name.endsWith(`linux-${arch}`));
    for (const name of [...Object.keys(dependencies), ...native].filter((name) => !name.startsWith("@types/"))) {
      const places = createRequire(join(folder, "package.json")).resolve.paths(`${name}/`) ?? [];
      const place = places.map((each) => join(each, name)).find(existsSync);
      if (place === undefined) {
        missing.push(`${name}@${optionalDependencies[name] ?? dependencies[name]}`);
        continue;
      }
      const real = realpathSync(place);
      if (folder === root || !place.startsWith(`${folder}/`)) found.set(name, real);
      folders.add(real);
    }
  }
  if (missing.length === 0) return found;
  const advice = `npm install --no-save --force ${missing.join(" ")}`;
  throw new MusterError("FAILED_PRECONDITION", `a release for ${arch} needs more packages: run \`${advice}\``);
}
