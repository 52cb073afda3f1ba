import type { Bundler, Marks, ModuleUtils } from "@muster/modules";
import { ImportedMarks, pathOf, pythonFiles } from "@muster/modules";
import type { Files } from "@muster/protocol";
import { type Collection, coreName, type Route, splitName } from "./collection.ts";
import { coreLibrary } from "./core-library.ts";
import type { Installation } from "./installation.ts";

interface Library {
  readonly files: Files;
  /** Empty if the collection has no module_utils. */
  readonly bundles: readonly string[];
  /** The collections that its files name. */
  readonly uses: readonly string[];
}

/**
 * The module_utils of an installation, as one bundle for each collection. So a member fetches each bundle once for all
 * modules, and dynamic imports work too, which scanning a module's source would miss.
 */
export class Libraries implements ModuleUtils {
  readonly #installation: Installation;
  readonly #bundler: Bundler;
  readonly #coreRoutes: ReadonlyMap<string, Route>;
  readonly #coreFiles: Files;
  readonly #core: string;
  readonly #loaded = new Map<string, Library>();
  readonly #marks = new ImportedMarks();
  /** The stubs that libraries have for utils that have left Ansible itself. */
  readonly #movedUtils = new Map<string, Buffer>();

  constructor(installation: Installation, bundler: Bundler) {
    this.#installation = installation;
    this.#bundler = bundler;
    this.#coreRoutes = installation.core.routes("module_utils");
    this.#coreFiles = coreLibrary(installation.core.folder);
    this.#core = bundler.add(this.#coreFiles);
  }

  bundlesFor(own: Files): string[] {
    const home = [...own.keys()].map(collectionOf).find((name) => name !== coreName) ?? coreName;
    const files = this.#withMovedUtils(own);
    // A Set's loop also visits what is added on the way.
    const reached = new Set([home, ...collectionsNamedIn(files)]);
    for (const name of reached) for (const next of this.#libraryOf(name).uses) reached.add(next);
    return [this.#bundler.add(files), ...[...reached].flatMap((name) => this.#libraryOf(name).bundles), this.#core];
  }

  marksFor(own: Files, path: string): Marks[] {
    const files = this.#withMovedUtils(own);
    return this.#marks.of(
      path,
      files.get(path) ?? Buffer.alloc(0),
      (util) =>
        files.get(util) ??
        this.#coreFiles.get(util) ??
        this.#libraryOf(collectionOf(util)).files.get(util) ??
        this.#movedUtils.get(util),
    );
  }

  /** A collection that is missing is no error here: the import may be optional. */
  #libraryOf(name: string): Library {
    const collection = this.#installation.collections.get(name);
    if (collection === undefined || collection.isCore) return { files: new Map(), bundles: [], uses: [] };
    const library = this.#loaded.get(name) ?? this.#load(collection);
    this.#loaded.set(name, library);
    return library;
  }

  #load(collection: Collection): Library {
    const home = collection.packageOf("module_utils");
    const found = pythonFiles(collection.folderOf("module_utils"), home);
    for (const [name, route] of collection.routes("module_utils")) addRedirectStub(found, `${home}.${name}`, route);
    const files = this.#withMovedUtils(found);
    for (const [path, stub] of files) if (!found.has(path)) this.#movedUtils.set(path, stub);
    return { files, bundles: files.size > 0 ? [this.#bundler.add(files)] : [], uses: collectionsNamedIn(files) };
  }

  /**
   * Adds a stub for each util that these files import from Ansible itself, but that has since been moved or removed.
   */
  #withMovedUtils(files: Files): Files {
    const all = new Map(files);
    for (const dotted of namedIn(files, /\bansible\.module_utils\.([\w.]+)/g)) {
      const parts = dotted.split(".");
      for (const name of parts.map((_, i) => parts.slice(0, i + 1).join("."))) {
        const stem = pathOf(`ansible.module_utils.${name}`);
        const isThere = [`${stem}.py`, `${stem}/__init__.py`].some(
          (path) => this.#coreFiles.has(path) || all.has(path),
        );
        if (!isThere) addRedirectStub(all, `ansible.module_utils.${name}`, this.#coreRoutes.get(name) ?? {});
      }
    }
    return all;
  }
}

/** The collection that a path in a bundle belongs to. */
function collectionOf(path: string): string {
  const [top, namespace, name] = path.split("/");
  return top === "ansible_collections" ? `${namespace}.${name}` : coreName;
}

export function collectionsNamedIn(files: Files): string[] {
  return namedIn(files, /\bansible_collections\.(\w+\.\w+)/g);
}

function namedIn(files: Files, pattern: RegExp): string[] {
  const matches = [...files.values()].flatMap((bytes) => [...bytes.toString("latin1").matchAll(pattern)]);
  return [...new Set(matches.map(([, name = ""]) => name))];
}

/** Adds a package that redirects to a moved util, or raises ImportError for a removed one. */
function addRedirectStub(files: Map<string, Buffer>, name: string, { redirect, tombstone }: Route): void {
  const put = (code: string): unknown => files.set(`${pathOf(name)}/__init__.py`, Buffer.from(`${code}\n`));
  if (tombstone) {
    put(`raise ImportError(${JSON.stringify(`${name} has been removed. ${tombstone.warning_text ?? ""}`.trim())})`);
  } else if (redirect) {
    const target = JSON.stringify(importNameOf(redirect));
    put(`import importlib, sys\nsys.modules[__name__] = importlib.import_module(${target})`);
  }
}

function importNameOf(redirect: string): string {
  if (redirect.startsWith("ansible_collections.")) return redirect;
  const [collection, rest] = splitName(redirect);
  return collection === coreName
    ? `ansible.module_utils.${rest}`
    : `ansible_collections.${collection}.plugins.module_utils.${rest}`;
}
