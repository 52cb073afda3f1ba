import { quote } from "@muster/base";
import { invalid } from "./error.ts";
import type { Invocation, Module } from "./generated/index.ts";
import { limits } from "./limits.ts";

/** The prefixes of the built-in functions' names. No module may use one. */
const builtinFamilies = ["cmd", "context", "facts", "file", "job", "playbook", "sys", "test"];

/** The source of all that `muster ansible sync` stores. */
export const ansibleSource = "ansible";

/** What a parameter of a function can be declared as. */
export const parameterTypes = ["any", "text", "number", "boolean", "duration", "mode", "sha256", "words"] as const;

/** The file in a module's own bundle that `sys.doc` shows. */
export const documentationFile = "documentation.txt";

/** The file beside it that lists the module's options, each as a ParameterInfo in JSON. */
export const optionsFile = "options.json";

export const blankModule: Module = {
  name: "",
  summary: "",
  style: "MODULE_STYLE_UNSPECIFIED",
  bundles: [],
  entry: "",
  honoursCheck: false,
  freeForm: false,
  parametersJson: "",
  refusal: "",
  alias: false,
  noLog: null,
};

/** Ansible's names have three parts or more, so they never clash with a built-in function's. */
export function mayBeModule(name: string): boolean {
  const [family = "", ...rest] = name.split(".");
  return rest.length !== 1 || !builtinFamilies.includes(family);
}

export function sourceOf(name: string): string {
  const [first = "", ...rest] = name.split(".");
  return rest.length > 1 ? ansibleSource : first;
}

export function checkModuleName(name: string): void {
  if (name.length > limits.nameLength || !/^\w[\w-]*(\.\w[\w-]*)*$/.test(name)) {
    throw invalid(`${quote(name)} cannot be the name of a module: use letters, digits, "_" and "-"`);
  }
  const [family = "", ...rest] = name.split(".");
  if (rest.length < 2 && [ansibleSource, ...builtinFamilies].includes(family)) {
    throw invalid(`the name ${family} is muster's own: give the module another`);
  }
}

/** Whether Ansible would take an argument of this name for a password, even with no `no_log` mark. */
export function isPasswordName(name: string): boolean {
  return name.split(/[-_\s]/).some((word) => /^pass(word|phrase|wd|wrd)?$/i.test(word));
}

/** Whether a listing shows it. */
export function isListed({ alias, refusal }: Module): boolean {
  return !alias && refusal === "";
}

/** Every content that a run of this invocation may fetch. */
export function contentsOf({ files, module, catalogue, releases }: Invocation): string[] {
  const archives = releases.flatMap(({ sha256, installerSha256 }) => [sha256, installerSha256]);
  const documented = catalogue.flatMap(({ bundles }) => bundles.slice(0, 1));
  return [...new Set([...files, ...(module?.bundles ?? []), ...documented, ...archives])];
}
