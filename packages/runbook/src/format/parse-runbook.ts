import { formatBytes, messageOf } from "@muster/base";
import { invalid, limits, type RunbookProblem } from "@muster/protocol";
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit, type YAMLError } from "yaml";
import type * as z from "zod";
import { opening } from "../expressions/template.ts";
import type { Runbook } from "../runbook.ts";
import { compileRunbook } from "./compile-runbook.ts";
import { Location, type Path } from "./location.ts";
import { runbookFile } from "./schema.ts";

export type Checked =
  | { readonly runbook: Runbook; readonly problems?: undefined }
  | { readonly runbook?: undefined; readonly problems: readonly RunbookProblem[] };

const maxProblems = 20;

/** Reads a runbook's text, or says what is wrong with it, in the order of its lines. `fileExists` looks for a local file. */
export function checkRunbook(source: string, fileExists: (path: string) => boolean = () => true): Checked {
  if (Buffer.byteLength(source) > limits.runbookBytes) {
    return { problems: [{ line: 1, message: `the runbook is over the limit of ${formatBytes(limits.runbookBytes)}` }] };
  }
  // A caller of the API may send a file as an editor on Windows saved it.
  const text = source.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, schema: "failsafe", merge: true, prettyErrors: false });
  const problems: RunbookProblem[] = [];
  const reportAt = (offset: number, message: string): void =>
    void problems.push({ line: lineCounter.linePos(offset).line || 1, message });
  const root = new Location((path, problem) => {
    const key = path.findLast((each) => typeof each === "string");
    reportAt(offsetOf(document, path), key === undefined ? problem : `${key}: ${problem}`);
  });

  const syntax = syntaxProblemOf(document, text);
  if (syntax) reportAt(...syntax);
  const given = syntax ? undefined : root.attempt(() => document.toJS() ?? {});
  const { data, error } = given === undefined ? {} : runbookFile.safeParse(given, { error: sentenceOf });
  for (const issue of error?.issues ?? []) {
    if (issue.code !== "unrecognized_keys") root.at(...issue.path).report(issue.message);
    else {
      const sentences = issue.message.split("\n");
      for (const [i, key] of issue.keys.entries())
        reportAt(offsetOf(document, [...issue.path, key]), sentences[i] ?? "");
    }
  }
  const runbook = data && compileRunbook(data, root, fileExists);
  if (runbook && problems.length === 0) return { runbook };
  return { problems: problems.sort((a, b) => a.line - b.line).slice(0, maxProblems) };
}

/** As `checkRunbook`, but throws the first problem. */
export function parseRunbook(source: string): Runbook {
  const { runbook, problems } = checkRunbook(source);
  if (runbook) return runbook;
  throw invalid(`cannot read the runbook, line ${problems[0]?.line}: ${problems[0]?.message}`);
}

/** Only the first, since the others tend to follow from it. */
function syntaxProblemOf(document: Document, text: string): [offset: number, message: string] | undefined {
  // A tag is a warning, and would silently swallow the value of `when: !params.force`.
  const [error] = [...document.errors, ...document.warnings.filter(({ code }) => code === "TAG_RESOLVE_FAILED")];
  if (error) return [error.pos[0], explain(error, text.slice(text.lastIndexOf("\n", error.pos[0]) + 1).split("\n")[0])];
  let found: [number, string] | undefined;
  visit(document, {
    Alias(_key, alias, ancestors) {
      const anchor = alias.resolve(document);
      if (anchor && !ancestors.includes(anchor)) return undefined;
      found = [alias.range?.[0] ?? 0, anchor ? "an alias cannot be inside its own anchor" : quoteAdvice("*")];
      return visit.BREAK;
    },
  });
  return found;
}

const quoteAdvice = (sign: string): string => `YAML gives ${sign} a meaning of its own here: put the value in quotes`;

function explain(error: YAMLError, line = ""): string {
  // Both come along when a runbook is copied from a web page or a chat.
  if (line.includes("\u00a0")) return "this line has a no-break space: type an ordinary one";
  if (line.startsWith("```")) return "this line is Markdown, and not YAML: remove it";
  switch (error.code) {
    case "TAG_RESOLVE_FAILED":
      return quoteAdvice("!");
    case "BAD_ALIAS":
      return quoteAdvice("*");
    case "BLOCK_AS_IMPLICIT_KEY":
      return `${quoteAdvice('": "')}, or check this line's indentation`;
    case "DUPLICATE_KEY":
      return "this key is given twice";
    case "MULTIPLE_DOCS":
      return "a file holds one runbook, and --- begins another";
    case "TAB_AS_INDENT":
      return "indent with spaces, and not with tabs";
    default:
      if (/\b(sh|when): \[/.test(line)) return quoteAdvice("[");
      return line.includes(opening)
        ? `${messageOf(error)}: put a value that has ${opening} }} in quotes`
        : error.message;
  }
}

function sentenceOf(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== "invalid_type") return issue.code === "invalid_value" ? "it must be one word" : undefined;
  if (issue.input === undefined) return "it is missing";
  if (issue.expected === "array") return "it must be a list, such as [one, two]";
  if (issue.expected !== "string") return "it must be a map, such as { key: value }";
  return `it must be text, and is ${Array.isArray(issue.input) ? "a list" : "a map"}: put it in quotes if it is meant as text`;
}

/** Where the deepest part of the path that the file has begins. For a key of a map, that is the key. */
function offsetOf(document: Document, path: Path): number {
  let [node, offset]: [unknown, number] = [document.contents, document.contents?.range?.[0] ?? 0];
  for (const key of path) {
    const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
    node = isSeq(node) ? node.items[Number(key)] : pair?.value;
    const start = pair?.key ?? node;
    offset = (isNode(start) ? start.range?.[0] : undefined) ?? offset;
  }
  return offset;
}
