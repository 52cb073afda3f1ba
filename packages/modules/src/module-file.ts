import { blankModule, documentationFile, type Files, type Module } from "@muster/protocol";
import type { Bundler } from "./bundler.ts";
import type { Documentation } from "./documentation.ts";
import { pathOf } from "./folders.ts";
import type { Plan } from "./planners.ts";

interface ModuleFile extends Plan {
  readonly name: string;
  /** The name by which Python imports a new-style module. */
  readonly importName: string;
  readonly documentation: Documentation;
  /** More files for the module's own bundle. */
  readonly extras?: Files | undefined;
}

/** Bundles a new-style module's own files, and returns the hashes of all the bundles that it needs, in order. */
export type BundleWithLibraries = (own: Files) => string[];

export const forWindows = "is written in PowerShell, for Windows, and members run Linux";

/** Makes a module of an Ansible-style file. */
export function moduleOf(
  { name, importName, style, source, documentation, extras = new Map() }: ModuleFile,
  bundler: Bundler,
  withLibraries: BundleWithLibraries,
): Module {
  const isNew = style === "MODULE_STYLE_NEW";
  const entry = isNew ? importName : "module";
  const files = new Map([
    ...extras,
    [isNew ? `${pathOf(importName)}.py` : entry, source],
    [documentationFile, Buffer.from(documentation.options)],
  ]);
  return {
    ...blankModule,
    name,
    summary: documentation.summary,
    style,
    entry,
    bundles: isNew ? withLibraries(files) : [bundler.add(files)],
    honoursCheck: documentation.promisesCheckMode || /\bsupports_check_mode\W{1,4}true\b/i.test(source.toString()),
  };
}
