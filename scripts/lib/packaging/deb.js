import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { maintainer, packagingFile } from "./packages.js";
import { addFile } from "./stage.js";
import { tool } from "./tool.js";

const architectures = { x64: "amd64", arm64: "arm64" };

/** The package of each library that a Node may load, apart from glibc's. */
const libraryPackages = {
  "libatomic.so.1": "libatomic1",
  "libgcc_s.so.1": "libgcc-s1",
  "libstdc++.so.6": "libstdc++6",
};

/** @type {import("./packages.js").Format} */
export const deb = {
  name: "deb",
  program: "dpkg-deb",
  advice: "install dpkg, or give --only rpm",
  build(each, release, { staged, out, quick }) {
    addDocuments(each, release, staged);
    addControlFiles(each, release, staged);
    const path = join(out, `${each.name}_${release.version}-${release.revision}_${architectures[release.arch]}.deb`);
    tool("dpkg-deb", ["--root-owner-group", ...(quick ? ["-Zgzip", "-z1"] : ["-Zxz"]), "--build", staged, path]);
    return path;
  },
};

/**
 * @param {import("./packages.js").Package} each
 * @param {import("./packages.js").Release} release
 * @param {string} staged
 */
function addDocuments({ name, home }, { version, revision, tree }, staged) {
  const date = statSync(join(tree, "release.json")).mtime.toUTCString().replace("GMT", "+0000");
  const changelog = `${name} (${version}-${revision}) stable; urgency=medium

  * Package muster ${version}.

 -- ${maintainer}  ${date}
`;
  /** @param {string} file */
  const filled = (file) => packagingFile(file).replaceAll("@NAME@", name).replaceAll("@HOME@", home.slice(1));
  addFile(join(staged, "usr/share/doc", name, "changelog.Debian.gz"), gzipSync(changelog, { level: 9 }));
  addFile(join(staged, "usr/share/doc", name, "copyright"), filled("copyright"));
  addFile(join(staged, "usr/share/lintian/overrides", name), filled("lintian-overrides"));
}

/**
 * @param {import("./packages.js").Package} each
 * @param {import("./packages.js").Release} release
 * @param {string} staged
 */
function addControlFiles({ name, summary, description, needs }, { version, revision, arch, glibc, libraries }, staged) {
  const entries = readdirSync(staged, { recursive: true, encoding: "utf8" })
    .sort()
    .map((path) => ({ path, stats: lstatSync(join(staged, path)) }));
  const files = entries.filter(({ stats }) => stats.isFile()).map(({ path }) => path);
  const settings = files.filter((path) => path.startsWith("etc/"));
  const runtime = Object.entries(libraryPackages).flatMap(([library, its]) => (libraries.includes(library) ? its : []));
  const fields = {
    Package: name,
    Version: `${version}-${revision}`,
    Architecture: architectures[arch],
    Maintainer: maintainer,
    "Installed-Size": entries.reduce((kib, { stats }) => kib + (stats.isFile() ? Math.ceil(stats.size / 1024) : 1), 0),
    Depends: [`libc6 (>= ${glibc})`, ...runtime, ...needs.deb].join(", "),
    Section: "admin",
    Priority: "optional",
    Description: [summary, ...description].join("\n "),
  };
  /** @param {string} path */
  const md5Of = (path) =>
    createHash("md5")
      .update(readFileSync(join(staged, path)))
      .digest("hex");
  const lists = {
    control: Object.entries(fields).map(([field, value]) => `${field}: ${value}`),
    conffiles: settings.map((path) => `/${path}`),
    md5sums: files.filter((path) => !settings.includes(path)).map((path) => `${md5Of(path)}  ${path}`),
  };
  for (const [file, lines] of Object.entries(lists)) {
    if (lines.length > 0) addFile(join(staged, "DEBIAN", file), `${lines.join("\n")}\n`);
  }
  for (const script of ["postinst", "prerm", "postrm"])
    addFile(join(staged, "DEBIAN", script), packagingFile(name, "deb", script), 0o755);
}
