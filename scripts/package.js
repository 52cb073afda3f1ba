// Makes the archive of a release, and from it the agent's and the server's packages, each as a .deb and an .rpm:
// `npm run package -- [--node PATH] [--out DIR] [--only deb|rpm] [--revision N] [--quick] [--built]`.
import { mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { importTypeScript } from "./lib/import-typescript.js";
import { deb } from "./lib/packaging/deb.js";
import { packages } from "./lib/packaging/packages.js";
import { rpm } from "./lib/packaging/rpm.js";
import { stage, tidy } from "./lib/packaging/stage.js";
import { checkInstalled, PackagingError, tool } from "./lib/packaging/tool.js";
import { root } from "./lib/root.js";
import { setUp } from "./lib/set-up.js";

const { values } = parseArgs({
  options: {
    node: { type: "string", default: process.execPath },
    out: { type: "string", default: join(root, "release") },
    only: { type: "string" },
    revision: { type: "string", default: "1" },
    quick: { type: "boolean", default: false },
    built: { type: "boolean" },
  },
});
const formats = [deb, rpm].filter(({ name }) => name === (values.only ?? name));
const out = resolve(values.out);

try {
  if (formats.length === 0) throw new PackagingError("--only takes deb or rpm");
  if (!/^[1-9]\d*$/.test(values.revision)) throw new PackagingError("--revision takes a whole number from 1");
  for (const { program, advice } of formats) checkInstalled(program, advice);
  if (!values.built) await setUp();
  const scratch = mkdtempSync(join(tmpdir(), "muster-package-"));
  try {
    await packageIn(scratch);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
} catch (error) {
  if (!(error instanceof PackagingError)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}

/** @param {string} scratch */
async function packageIn(scratch) {
  // The files' modes go into the packages.
  process.umask(0o022);
  mkdirSync(out, { recursive: true });
  const release = await packRelease(scratch);
  for (const format of formats) {
    for (const each of packages) {
      const work = join(scratch, `${each.name}-${format.name}`);
      const staged = stage(each, release.tree, format.name, join(work, "root"));
      console.log(format.build(each, release, { staged, work, out, quick: values.quick }));
    }
  }
}

/**
 * Writes the archive, and unpacks it in `scratch`.
 *
 * @param {string} scratch
 * @returns {Promise<import("./lib/packaging/packages.js").Release>}
 */
async function packRelease(scratch) {
  const draft = join(out, "muster-draft.tar.gz");
  const packAgent = join(root, "scripts/pack-agent.js");
  tool(process.execPath, [packAgent, "--built", "--node", resolve(values.node), "--out", draft]);
  tool("tar", ["--extract", "--no-same-owner", "--file", draft, "--directory", scratch]);
  const tree = join(scratch, "muster");
  tidy(tree);
  /** @type {import("../packages/release/src/index.ts").Manifest} */
  const { version, arch, glibc } = JSON.parse(readFileSync(join(tree, "release.json"), "utf8"));
  const archive = join(out, `muster-${version}-linux-${arch}.tar.gz`);
  renameSync(draft, archive);
  console.log(archive);

  /** @type {typeof import("../packages/release/src/elf.ts")} */
  const { needsOf } = await importTypeScript("packages/release/src/elf.ts");
  const libraries = needsOf(join(tree, "lib/node"))?.libraries ?? [];
  // To dpkg and rpm alike, a tilde puts 1.5.0~rc.1 before 1.5.0, and a hyphen begins the revision.
  const packageVersion = version.replace("-", "~").replaceAll("-", ".");
  return { tree, version: packageVersion, revision: values.revision, arch, glibc, libraries };
}
