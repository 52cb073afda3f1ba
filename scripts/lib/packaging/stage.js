import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { root } from "../root.js";
import { tool } from "./tool.js";

/**
 * Takes from an unpacked archive what has no place in a package.
 *
 * @param {string} tree
 */
export function tidy(tree) {
  for (const path of readdirSync(tree, { recursive: true, encoding: "utf8" })) {
    // The first two are for an archive that is installed without a package.
    if (/^install\.sh$|^muster-agent\.service$|\/\.npmignore$/.test(path)) rmSync(join(tree, path));
    // Run by themselves, these would look for a Node that the machine may lack.
    else if (/\.(js|node)$/.test(path) && statSync(join(tree, path)).isFile()) chmodSync(join(tree, path), 0o644);
  }
}

/**
 * Lays out a package's files in `staged`, as they will be installed, and returns that folder.
 *
 * @param {import("./packages.js").Package} each
 * @param {string} tree the unpacked archive
 * @param {import("./packages.js").Format["name"]} format
 * @param {string} staged
 */
export function stage({ name, home, files, links }, tree, format, staged) {
  tool("cp", ["--archive", "--link", tree, withParent(join(staged, home))]);
  addFile(join(staged, home, "lib/package-manager"), `${format}\n`);
  addFile(join(staged, "usr/share/doc", name, "packages.md"), readFileSync(join(root, "docs/packages.md")));
  mkdirSync(join(staged, "etc/muster"), { recursive: true });
  for (const [path, { text, mode }] of Object.entries(files)) addFile(join(staged, path), text, mode);
  for (const [path, target] of Object.entries(links)) symlinkSync(target, withParent(join(staged, path)));
  return staged;
}

/**
 * @param {string} path
 * @param {string | Buffer} content
 */
export function addFile(path, content, mode = 0o644) {
  writeFileSync(withParent(path), content, { mode });
}

/** @param {string} path */
function withParent(path) {
  mkdirSync(dirname(path), { recursive: true });
  return path;
}
