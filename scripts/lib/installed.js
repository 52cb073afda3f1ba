import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** @typedef {{ version?: string, integrity?: string, optional?: boolean }} LockedPackage */

/**
 * Whether node_modules holds what package-lock.json asks for. It goes by npm's own record of a finished install, so
 * an `npm install` by hand counts, and one that was interrupted or left out dev dependencies does not.
 *
 * @param {string} folder
 */
export function isInstalled(folder) {
  const wanted = readLock(join(folder, "package-lock.json"));
  const present = readLock(join(folder, "node_modules", ".package-lock.json"));
  if (!wanted || !present) return false;
  return Object.entries(wanted).every(([path, locked]) => {
    if (!path.includes("node_modules/")) return true;
    const actual = present[path];
    // The optional ones are builds for each platform, of which npm installs one.
    if (!actual) return locked.optional === true;
    return actual.version === locked.version && actual.integrity === locked.integrity && existsSync(join(folder, path));
  });
}

/**
 * @param {string} file
 * @returns {Record<string, LockedPackage> | undefined}
 */
function readLock(file) {
  try {
    return JSON.parse(readFileSync(file, "utf8")).packages;
  } catch {
    return undefined;
  }
}
