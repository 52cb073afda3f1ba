import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { FindFragment } from "@muster/modules";
import { Bundler, DocumentationReader, forWindows, moduleOf, noLogOfAny, plan } from "@muster/modules";
import { blankModule, type Module } from "@muster/protocol";
import { adaptations, type BackendChoice, hasAdvice, refusalOf } from "./actions.ts";
import { type Collection, coreName, splitName } from "./collection.ts";
import type { Installation } from "./installation.ts";
import { Libraries } from "./libraries.ts";

/** Makes modules of the files of an installation, and keeps their bundles. */
export class ModuleReader {
  readonly bundler = new Bundler();
  readonly #core: Collection;
  readonly #libraries: Libraries;
  readonly #documentation: DocumentationReader;

  constructor(installation: Installation) {
    this.#core = installation.core;
    this.#libraries = new Libraries(installation, this.bundler);
    this.#documentation = new DocumentationReader(fragmentsIn(installation));
  }

  *modulesOf(collection: Collection): Generator<Module> {
    const { isCore } = collection;
    const files = collection.plugins("modules");
    const routes = collection.routes("modules");
    const actions = new Set([
      ...collection.plugins("action").keys(),
      ...(isCore ? [] : collection.routes("action").keys()),
    ]);
    // `normal` is the action that Ansible uses for modules that have no action plugin.
    if (isCore) actions.delete("normal");
    for (const short of new Set([...files.keys(), ...actions])) {
      const path = files.get(short);
      const name = `${collection.name}.${short}`;
      const needsController = isCore
        ? !adaptations.has(short) && (actions.has(short) || hasAdvice(short))
        : actions.has(short) || routes.get(short)?.action_plugin !== undefined;
      const refused = { ...blankModule, name, refusal: refusalOf(isCore ? short : undefined) };
      if (path?.endsWith(".ps1")) yield { ...refused, refusal: forWindows };
      else if (path === undefined || needsController) yield refused;
      else {
        const module = this.#read(collection, short, path);
        // All of Ansible's own modules are new-style. Its other files in that folder document keywords, such as `meta`.
        const isKeyword = isCore && module.style !== "MODULE_STYLE_NEW" && !adaptations.has(short);
        yield isKeyword ? refused : module;
      }
    }
  }

  /**
   * Adds adapters to those of Ansible's own modules that need one. An adapter's back ends are the unadapted modules.
   */
  adapt(modules: Map<string, Module>): void {
    const unadapted = new Map(modules);
    for (const [short, { adapter, runs = short, freeForm = false, choice }] of adaptations) {
      const [module, code] = [short, runs].map((name) => unadapted.get(`${this.#core.name}.${name}`));
      if (!module || !code) continue;
      const files = new Map([["adapter.py", Buffer.from(adapter)]]);
      const backends = choice ? backendsOf(choice, unadapted) : new Map<string, Module>();
      if (choice) {
        const entries = Object.fromEntries([...backends].map(([value, { entry }]) => [value, entry]));
        files.set("choice.json", Buffer.from(JSON.stringify({ option: choice.option, fact: choice.fact, entries })));
      }
      const dependencies = [
        code,
        ...backends.values(),
        ...(choice ? [unadapted.get(`${coreName}.setup`) ?? code] : []),
      ];
      const needed = [
        ...module.bundles.slice(0, 1),
        this.bundler.add(files),
        ...dependencies.flatMap(({ bundles }) => bundles.slice(0, -1)),
      ];
      const bundles = [...new Set(needed), ...code.bundles.slice(-1)];
      const noLog = noLogOfAny([code, ...backends.values()]);
      modules.set(module.name, { ...code, name: module.name, summary: module.summary, bundles, freeForm, noLog });
    }
  }

  #read(collection: Collection, short: string, path: string): Module {
    const source = readFileSync(path);
    const file = {
      ...plan(source),
      name: `${collection.name}.${short}`,
      importName: `${collection.packageOf("modules")}.${short}`,
      documentation: this.#documentation.of(path, source),
    };
    const module = moduleOf(file, this.bundler, this.#libraries);
    // A new-style module is always safe under --check, as AnsibleModule skips a module that has no check mode. Its
    // source would not show support anyway, if the module declares it through its module_utils.
    const honoursCheck = module.honoursCheck || module.style === "MODULE_STYLE_NEW";
    return { ...module, honoursCheck };
  }
}

/** A fragment's name is `[NAMESPACE.COLLECTION.]FILE[.SECTION]`. */
function fragmentsIn({ collections }: Installation): FindFragment {
  return (name) => {
    const [home, rest] = name.split(".").length > 2 ? splitName(name) : [coreName, name];
    const [file, section = "documentation"] = rest.split(".");
    const folder = collections.get(home)?.folderOf("doc_fragments");
    return folder ? { path: join(folder, `${file}.py`), variable: section.toUpperCase() } : undefined;
  };
}

function backendsOf({ backends }: BackendChoice, modules: ReadonlyMap<string, Module>): Map<string, Module> {
  return new Map(
    Object.entries(backends).flatMap(([value, names]) => {
      const found = names.map((name) => modules.get(name)).find((module) => module?.style === "MODULE_STYLE_NEW");
      return found ? [[value, found]] : [];
    }),
  );
}
