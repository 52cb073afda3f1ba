import { existsSync, readFileSync } from "node:fs";
import { extname } from "node:path";
import { excerpt } from "@muster/base";
import type { ParameterInfo } from "@muster/protocol";
import { parseYaml } from "./ansible-yaml.ts";
import type { Marks } from "./argument-spec.ts";
import { noMarks } from "./no-log.ts";

type Texts = string | readonly string[];

interface Option {
  readonly description?: Texts;
  readonly type?: string;
  readonly required?: string;
  readonly default?: unknown;
  readonly choices?: object;
  readonly aliases?: Texts;
  readonly no_log?: string;
  readonly suboptions?: Options;
}

type Options = Readonly<Record<string, Option | null>>;

interface Page {
  readonly short_description?: string;
  readonly options?: Options;
  readonly extends_documentation_fragment?: Texts;
  readonly attributes?: { readonly check_mode?: { readonly support?: string } };
}

export interface Documentation {
  readonly summary: string;
  /** For `sys.doc`. */
  readonly options: string;
  /** The same for a form. */
  readonly parameters: readonly ParameterInfo[];
  readonly promisesCheckMode: boolean;
  readonly marks: Marks;
}

/** Finds a fragment of documentation that modules share: its Python file, and the variable that holds it there. */
export type FindFragment = (name: string) => { readonly path: string; readonly variable: string } | undefined;

const width = 110;

/** Reads modules' documentation, without running them. Documentation that cannot be read counts as empty. */
export class DocumentationReader {
  readonly #findFragment: FindFragment;
  /** Parsed fragments, by name. Hundreds of a collection's modules may share one. */
  readonly #fragments = new Map<string, Options>();

  constructor(findFragment: FindFragment = () => undefined) {
    this.#findFragment = findFragment;
  }

  of(path: string, source: Buffer): Documentation {
    try {
      const page = pageIn(source.toString(), "DOCUMENTATION") ?? pageBeside(path) ?? {};
      const shared = [page.extends_documentation_fragment ?? []].flat().map((name) => this.#fragment(name));
      const options = [...shared, page.options ?? {}].reduce(mergeOptions);
      return {
        summary: excerpt(stripMarkup(page.short_description ?? "").replace(/(?<=[^.])$/, "."), 500),
        options: linesOf(options, "    ").join(""),
        parameters: Object.entries(options).map(([name, option]) => toParameter(name, option ?? {})),
        promisesCheckMode: ["full", "partial"].includes(page.attributes?.check_mode?.support ?? ""),
        marks: marksIn(options),
      };
    } catch {
      // The mark may be in the part that could not be read.
      const marks = { ...noMarks, hasUnnamed: /^\s+no_log: *(true|yes)\b/im.test(source.toString()) };
      return { summary: "", options: "", parameters: [], promisesCheckMode: false, marks };
    }
  }

  #fragment(name: string): Options {
    const known = this.#fragments.get(name);
    if (known) return known;
    const found = this.#findFragment(name);
    const page = found && existsSync(found.path) ? pageIn(readFileSync(found.path, "utf8"), found.variable) : undefined;
    this.#fragments.set(name, page?.options ?? {});
    return page?.options ?? {};
  }
}

/** The YAML in the Python string that is assigned to this name. */
function pageIn(python: string, variable: string): Page | undefined {
  const assignment = new RegExp(`^[ \\t]*${variable}\\s*=[\\s\\\\]*u?(r?)("""|''')\\\\?([^]*?)\\2`, "m");
  const [, raw, , text] = assignment.exec(python) ?? [];
  return text && parseYaml(raw ? text : text.replace(/\\(?:\n|([\\'"]))/g, "$1"));
}

function pageBeside(path: string): Page | undefined {
  const stem = path.slice(0, path.length - extname(path).length);
  const found = [".yml", ".yaml", ".py"].map((extension) => stem + extension).find(existsSync);
  const text = found ? readFileSync(found, "utf8") : "";
  return found?.endsWith(".py") ? pageIn(text, "DOCUMENTATION") : parseYaml(text)?.DOCUMENTATION;
}

function mergeOptions(under: Options, over: Options): Options {
  const both = Object.entries(over).map(([name, option]) => [name, { ...under[name], ...option }]);
  return { ...under, ...Object.fromEntries(both) };
}

function marksIn(options: Options): Marks {
  const flatten = (level: Options): [string, Option | null][] =>
    Object.entries(level).flatMap((entry) => [entry, ...flatten(entry[1]?.suboptions ?? {})]);
  const all = flatten(options);
  return {
    ...noMarks,
    secret: all.filter(([, option]) => /^(true|yes|on)$/i.test(option?.no_log ?? "")).map(([name]) => name),
    synonyms: all.map(([name, option]) => [name, ...[option?.aliases || []].flat().map(String)]),
  };
}

function linesOf(options: Options, indent: string): string[] {
  return Object.entries(options)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([name, option]) => [
      ...wrap(`${name} (${notesOn(option ?? {}).join("; ")})`, indent),
      ...[option?.description ?? []].flat().flatMap((text) => wrap(stripMarkup(text), `${indent}    `)),
      ...linesOf(option?.suboptions ?? {}, `${indent}    `),
    ]);
}

/** Ansible's types, as ParameterInfo names them. It converts text to any other by itself. */
const parameterTypes: Readonly<Record<string, string>> = {
  bool: "boolean",
  int: "number",
  float: "number",
  list: "list",
  dict: "object",
  raw: "any",
};

function toParameter(name: string, option: Option): ParameterInfo {
  const { type = "", description = [] } = option;
  const help = [description].flat().map(stripMarkup).join("\n");
  // Whether it is secret is in the module's `no_log`, which its code decides too.
  return { name, type: parameterTypes[type] ?? "text", help, ...rulesOf(option), positional: false, secret: false };
}

function rulesOf(option: Option): Pick<ParameterInfo, "required" | "defaultText" | "choices"> {
  const { required = "", default: fallback, choices } = option;
  return {
    required: /^(true|yes)$/i.test(required),
    defaultText: typeof fallback === "string" ? fallback : fallback ? JSON.stringify(fallback) : "",
    choices: Array.isArray(choices) ? choices.map(String) : Object.keys(choices || {}),
  };
}

function notesOn(option: Option): string[] {
  const { type = "str", aliases } = option;
  const { required, defaultText, choices } = rulesOf(option);
  return [
    type,
    required && "required",
    defaultText && `default ${defaultText}`,
    choices.length > 0 && `one of ${choices.join(", ")}`,
    aliases?.length && `also ${[aliases].flat().join(", ")}`,
  ].filter((note) => typeof note === "string" && note !== "") as string[];
}

/** Removes Ansible's markup, such as C(code) and L(text,address). */
function stripMarkup(text: unknown): string {
  return String(text)
    .replace(/\b[LR]\(([^,)]*),[^)]*\)/g, "$1")
    .replace(/\b(?:[BCEIMOPUV]|RV)\(((?:\\.|[^)\\])*)\)/g, "$1")
    .replace(/\s+/g, " ")
    .trim();
}

function wrap(text: string, indent: string): string[] {
  const line = new RegExp(`\\S.{0,${Math.max(40, width - indent.length)}}(?=\\s|$)|\\S+`, "g");
  return (text.match(line) ?? []).map((words) => `${indent}${words}\n`);
}
