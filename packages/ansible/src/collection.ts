import { existsSync } from "node:fs";
import { extname, join } from "node:path";
import { messageOf } from "@muster/base";
import { filesBelow, parseYaml } from "@muster/modules";
import { invalid, readTextFile } from "@muster/protocol";

export const coreName = "ansible.builtin";

/** What a routing file says of one name. */
export interface Route {
  readonly redirect?: string;
  readonly tombstone?: { readonly warning_text?: string } | null;
  readonly action_plugin?: string;
}

type Kind = "modules" | "module_utils" | "action";

/** Files with these extensions are found among modules, but are not modules. */
const otherExtensions = [".bak", ".ini", ".json", ".md", ".pyc", ".rst", ".swp", ".txt", ".yaml", ".yml"];

/** A collection on disk. Ansible's own package counts as one, and has another layout. */
export class Collection {
  readonly name: string;
  readonly folder: string;
  readonly isCore: boolean;
  #routing: Partial<Record<Kind, Record<string, Route | null> | null>> | undefined;

  constructor(name: string, folder: string) {
    this.name = name;
    this.folder = folder;
    this.isCore = name === coreName;
  }

  folderOf(kind: Kind | "doc_fragments"): string {
    return this.isCore && kind.startsWith("module") ? join(this.folder, kind) : join(this.folder, "plugins", kind);
  }

  /** The dotted name by which Python imports the collection's modules or module_utils. */
  packageOf(kind: "modules" | "module_utils"): string {
    return this.isCore ? `ansible.${kind}` : `ansible_collections.${this.name}.plugins.${kind}`;
  }

  /** The path of each plugin, by the plugin's name within the collection. */
  plugins(kind: "modules" | "action"): Map<string, string> {
    const found = new Map<string, string>();
    for (const path of filesBelow(this.folderOf(kind))) {
      const extension = extname(path);
      const name = path.slice(0, path.length - extension.length).replaceAll("/", ".");
      if (otherExtensions.includes(extension) || name.endsWith("__init__") || !/^\w[\w.-]*$/.test(name)) continue;
      // Beside a module in another language, the Python file holds only its documentation.
      if (extension !== ".py" || !found.has(name)) found.set(name, join(this.folderOf(kind), path));
    }
    return found;
  }

  get routingPath(): string {
    return join(this.folder, this.isCore ? "config/ansible_builtin_runtime.yml" : "meta/runtime.yml");
  }

  routes(kind: Kind): Map<string, Route> {
    const path = this.routingPath;
    try {
      this.#routing ??= (existsSync(path) && parseYaml(readTextFile(path))?.plugin_routing) || {};
    } catch (error) {
      throw invalid(`cannot read ${path}: ${messageOf(error).split("\n")[0]}`);
    }
    return new Map(Object.entries(this.#routing?.[kind] ?? {}).map(([name, route]) => [name, route ?? {}]));
  }
}

/** Splits `namespace.collection.rest` into the collection's name and the rest. */
export function splitName(fullName: string): [collection: string, rest: string] {
  const parts = fullName.split(".");
  return [parts.slice(0, 2).join("."), parts.slice(2).join(".")];
}
