import { excerpt } from "@muster/base";
import { blankModule, documentationFile, type Module } from "@muster/protocol";
import type { Bundler } from "./bundler.ts";
import { marksInComments, noLogOf } from "./no-log.ts";

const entry = "module";

/** Makes a module of a plain script. The comment at its top is its documentation. */
export function scriptModuleOf(name: string, source: Buffer, bundler: Bundler): Module {
  const text = source.toString();
  const marks = marksInComments(text);
  const [summary = "", ...rest] = headingOf(text);
  const documentation = Buffer.from(rest.map((line) => `${`    ${line}`.trimEnd()}\n`).join(""));
  return {
    ...blankModule,
    name,
    summary: excerpt(summary, 500),
    style: "MODULE_STYLE_SCRIPT",
    entry,
    bundles: [
      bundler.add(
        new Map([
          [entry, source],
          [documentationFile, documentation],
        ]),
      ),
    ],
    noLog: noLogOf([{ ...marks, secret: marks.secret.map((key) => key.toLowerCase()) }]),
  };
}

/** The lines of the first comment, less those that are meant for an editor, a linter or muster. */
function headingOf(script: string): string[] {
  const [, comment = ""] = /^(?:#!.*\n)?\s*((?:(?:#|\/\/).*\n)*)/.exec(script) ?? [];
  const lines = comment.split("\n").map((line) => line.replace(/^(#+|\/\/+) ?/, ""));
  const prose = lines.filter((line) => !/^\s*(-\*-|shellcheck |vim?:|no_log *:)/i.test(line));
  return prose.join("\n").trim().split("\n");
}

/** An Ansible-style module prints a JSON object, which it can hardly do with no sign of one in its source. */
export function mayPrintJson(source: Buffer): boolean {
  return /json|\bjq\b|\{\s*\\?["'][\w-]+\\?["']\s*:/i.test(source.toString("latin1"));
}
