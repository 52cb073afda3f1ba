import { blankModule, documentationFile, type Files, type Module, optionsFile } from "@muster/protocol";
import type { Marks } from "./argument-spec.ts";
import type { Bundler } from "./bundler.ts";
import type { Documentation } from "./documentation.ts";
import { pathOf } from "./folders.ts";
import { marksInComments, noLogOf } from "./no-log.ts";
import type { Plan } from "./planners.ts";

interface ModuleFile extends Plan {
  readonly name: string;
  /** The name by which Python imports a new-style module. */
  readonly importName: string;
  readonly documentation: Documentation;
  /** More files for the module's own bundle. */
  readonly extras?: Files | undefined;
}

/** The module_utils that new-style modules may import. */
export interface ModuleUtils {
  /** Bundles a module's own files, and returns the hashes of all the bundles that it needs, in order. */
  bundlesFor(own: Files): string[];
  /** The marks in one of a module's own files, and in all that it imports. */
  marksFor(own: Files, path: string): Marks[];
}

export const forWindows = "is written in PowerShell, for Windows, and members run Linux";

/** Makes a module of an Ansible-style file. */
export function moduleOf(
  { name, importName, style, source, documentation, extras = new Map() }: ModuleFile,
  bundler: Bundler,
  utils: ModuleUtils | undefined,
): Module {
  const isNew = style === "MODULE_STYLE_NEW";
  const entry = isNew ? importName : "module";
  const path = isNew ? `${pathOf(importName)}.py` : entry;
  const files = new Map([
    ...extras,
    [path, source],
    [documentationFile, Buffer.from(documentation.options)],
    [optionsFile, Buffer.from(JSON.stringify(documentation.parameters))],
  ]);
  const text = source.toString("latin1");
  const inCode = isNew && utils ? utils.marksFor(files, path) : [];
  return {
    ...blankModule,
    name,
    summary: documentation.summary,
    style,
    entry,
    bundles: isNew && utils ? utils.bundlesFor(files) : [bundler.add(files)],
    honoursCheck: documentation.promisesCheckMode || /\bsupports_check_mode\W{1,4}true\b/i.test(text),
    noLog: noLogOf([...inCode, documentation.marks, marksInComments(text)]),
  };
}
