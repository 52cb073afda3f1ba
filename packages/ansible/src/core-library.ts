import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pythonFiles } from "@muster/modules";

/**
 * All of Ansible's own module_utils, from the folder of its Python package. Jobs and playbooks make
 * the same bundle of it, and so share a warm parent.
 */
export function coreLibrary(folder: string): Map<string, Buffer> {
  const release = readFileSync(join(folder, "release.py"), "utf8");
  // Modules import these two from the package, whose real __init__.py is the controller's.
  const facts = release.match(/^__(version|author)__ = .*$/gm) ?? [];
  const files = pythonFiles(join(folder, "module_utils"), "ansible.module_utils");
  return files.set("ansible/__init__.py", Buffer.from(`${facts.join("\n")}\n`));
}
