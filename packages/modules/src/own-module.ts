import { readFileSync, statSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { cleanScript, describeError, formatBytes, quote } from "@muster/base";
import { checkModuleName, type Files, invalid, limits } from "@muster/protocol";
import { Bundler, type Source } from "./bundler.ts";
import { DocumentationReader } from "./documentation.ts";
import { pythonFiles } from "./folders.ts";
import { readFunctions } from "./javascript/read-functions.ts";
import { forWindows, type ModuleUtils, moduleOf } from "./module-file.ts";
import { type Plan, plan } from "./planners.ts";
import { mayPrintJson, scriptModuleOf } from "./script.ts";

interface OwnModuleOptions {
  /** Default: the file's name without its extension. */
  readonly name?: string | undefined;
  /** Default: the style that the file shows. */
  readonly style?: "script" | undefined;
  /** Called for a file that is taken for an Ansible-style module, but looks like a plain script. */
  readonly onPlainScript?: () => void;
  /** The built javascript/runner.ts. */
  readonly runnerPath: string;
  /** Finds Ansible's module_utils, for a module whose sources import them. */
  readonly findLibraries: (sources: Files, bundler: Bundler) => Promise<ModuleUtils>;
}

/** Reads a user's own file: a plain script, an Ansible-style module, or JavaScript that exports functions. */
export async function readOwnModule(
  path: string,
  { name = basename(path, extname(path)), style, onPlainScript, runnerPath, findLibraries }: OwnModuleOptions,
): Promise<Source> {
  const source = read(path);
  const planned = plan(source);
  if (name.includes(".")) throw invalid(`the name ${quote(name)} has a dot in it: give another with --name`);
  checkModuleName(name);
  const bundler = new Bundler();
  if (style === "script") {
    checkRunnable(path, source, !source.subarray(0, 4).equals(Buffer.from("\x7fELF")) && !/\.sh$/i.test(path));
    return bundler.sourceOf(name, [scriptModuleOf(name, source, bundler)]);
  }
  if (exportsFunctions(path, planned))
    return bundler.sourceOf(name, await readFunctions(path, name, runnerPath, bundler));

  const isNew = planned.style === "MODULE_STYLE_NEW";
  checkRunnable(path, source, !isNew && planned.style !== "MODULE_STYLE_BINARY" && !/\.py$/i.test(path));
  if (planned.style === "MODULE_STYLE_OLD" && !mayPrintJson(source)) onPlainScript?.();
  const extras = isNew ? utilsBeside(path) : new Map();
  const utils = isNew ? await findLibraries(new Map([...extras, [path, planned.source]]), bundler) : undefined;
  const documentation = new DocumentationReader().of(path, planned.source);
  const file = { ...planned, name, importName: `ansible.modules.${name}`, documentation, extras };
  return bundler.sourceOf(name, [moduleOf(file, bundler, utils)]);
}

function read(path: string): Buffer {
  try {
    const found = statSync(path);
    if (!found.isFile()) throw new Error("it is not a file");
    if (found.size > limits.bundleBytes) throw new Error(`it is over the limit of ${formatBytes(limits.bundleBytes)}`);
    const source = readFileSync(path);
    // Blank lines before "#!" are removed, since they would hide the #! line.
    const script = cleanScript(source);
    return script.subarray(/^\s*(?=#!)/.exec(script.toString("latin1", 0, 1024))?.[0].length ?? 0);
  } catch (error) {
    throw invalid(`cannot read ${path}: ${describeError(error)}`);
  }
}

/** Tells a file that exports functions from an Ansible-style module that happens to be written for Node. */
function exportsFunctions(path: string, { style, source }: Plan): boolean {
  if (!/\.[cm]?[jt]s$/i.test(path)) return false;
  const text = source.toString();
  return !text.startsWith("#!") || (style === "MODULE_STYLE_OLD" && /\bexports?\b/.test(text));
}

function checkRunnable(path: string, source: Buffer, needsShebang: boolean): void {
  if (/\.ps1$/i.test(path)) throw invalid(`${path} ${forWindows}`);
  if (source.toString().trim() === "") throw invalid(`${path} is empty`);
  if (needsShebang && !/^#! *\S/.test(source.toString("latin1", 0, 100))) {
    throw invalid(`${path} does not say what is to run it: begin it with a line such as #!/bin/sh`);
  }
}

/** As in a role, where library/ and module_utils/ lie side by side. */
function utilsBeside(path: string): Files {
  const folder = dirname(resolve(path));
  const places = basename(folder) === "library" ? [join(folder, ".."), folder] : [folder];
  return new Map(places.flatMap((place) => [...pythonFiles(join(place, "module_utils"), "ansible.module_utils")]));
}
