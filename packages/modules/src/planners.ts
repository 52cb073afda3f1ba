import type { Module } from "@muster/protocol";

/** How a module's file is to be run, and the file as members get it. */
export interface Plan {
  readonly style: Module["style"];
  readonly source: Buffer;
}

interface Planner {
  readonly style: Module["style"];
  readonly matches: (text: string) => boolean;
  readonly rewrite?: (text: string) => string;
}

const replacerMark = "#<<INCLUDE_ANSIBLE_MODULE_COMMON>>";

const utilsPackage = String.raw`(?:ansible|ansible_collections\.\w+\.\w+\.plugins)\.module_utils\b`;
const importsUtils = new RegExp(String.raw`(?:from|import) +${utilsPackage}|from +\.{2,}module_utils\b`);

/** The first planner that matches the file decides its style. */
const planners: readonly Planner[] = [
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they mark a binary file
  { style: "MODULE_STYLE_BINARY", matches: (text) => /[\0-\x06\x0b\x0e-\x1a\x1c-\x1f\x7f]/.test(text.slice(0, 1024)) },
  {
    style: "MODULE_STYLE_NEW",
    matches: (text) => text.includes(replacerMark),
    rewrite: (text) => text.replaceAll(replacerMark, "from ansible.module_utils.basic import *"),
  },
  { style: "MODULE_STYLE_NEW", matches: (text) => importsUtils.test(text) },
  { style: "MODULE_STYLE_JSON_ARGS", matches: (text) => text.includes("<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>") },
  { style: "MODULE_STYLE_WANT_JSON", matches: (text) => text.includes("WANT_JSON") },
];

export function plan(source: Buffer): Plan {
  // Latin-1 keeps every byte unchanged, whatever the file's real encoding.
  const text = source.toString("latin1");
  const planner = planners.find(({ matches }) => matches(text));
  return {
    style: planner?.style ?? "MODULE_STYLE_OLD",
    source: planner?.rewrite ? Buffer.from(planner.rewrite(text), "latin1") : source,
  };
}
