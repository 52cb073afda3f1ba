import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pythonFiles } from "@muster/modules";

/**
 * All of Ansible's own module_utils, read from the folder of its Python package. Jobs and playbooks make the same
 * bundle from these, and so share a warm parent.
 */
export function coreLibrary(folder: string): Map<string, Buffer> {
  const release = readFileSync(join(folder, "release.py"), "utf8");
  // Modules import `__version__` and `__author__` from the package. Its real __init__.py works only on the controller.
  const versionLines = release.match(/^__(version|author)__ = .*$/gm) ?? [];
  const files = pythonFiles(join(folder, "module_utils"), "ansible.module_utils");
  return files.set("ansible/__init__.py", Buffer.from(`${versionLines.join("\n")}\n`));
}
