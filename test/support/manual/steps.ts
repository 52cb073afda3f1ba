/**
 * Turns a page of the manual into the steps that its reader takes.
 *
 * In a `console` block, a line that begins with `$ ` is a command, which goes on after a trailing backslash. The lines
 * up to the next command are its output. A block with `title="NAME"` after its language is a file to save.
 *
 * A comment before a block says what the page's prose tells the reader. Notes are separated by semicolons:
 *
 *   <!-- test: exits 1 -->                    the block's last command; every other command must exit with 0
 *   <!-- test: repeat until it matches -->    the last command shows something that happens in its own time
 *   <!-- test: keeps running as NAME -->      the block has a terminal of its own, which its last command occupies
 *   <!-- test: on MACHINE -->                 the block is typed on another machine
 *   <!-- test: not run, because REASON -->
 *
 * One comment is a step by itself: <!-- test: press Ctrl-C in NAME -->
 */
import { parse } from "./markdown.ts";

export interface Command {
  /** The page and the line. */
  readonly where: string;
  text: string;
  readonly output: string[];
  exitCode: number;
  repeats: boolean;
}

export type Step =
  | { readonly kind: "type"; readonly machine?: string; readonly commands: Command[]; readonly keepsRunningAs?: string }
  | { readonly kind: "save"; readonly machine?: string; readonly name: string; readonly content: string }
  | { readonly kind: "interrupt"; readonly name: string }
  | { readonly kind: "not run"; readonly where: string; readonly reason: string }
  /** A block that is neither typed nor saved, such as a synopsis. */
  | { readonly kind: "illustration"; readonly where: string };

const notePatterns = {
  exitCode: /^exits (\d+)$/,
  repeats: /^(repeat until it matches)$/,
  keepsRunningAs: /^keeps running as (\S+)$/,
  machine: /^on (\S+)$/,
  notRun: /^not run, because (.+)$/s,
  interrupt: /^press Ctrl-C in (\S+)$/,
};

type Notes = Partial<Record<keyof typeof notePatterns, string>>;

export function stepsOf(path: string, markdown: string): Step[] {
  const steps: Step[] = [];
  let notes: Notes | undefined;
  for (const { type, info, content, map } of parse(markdown)) {
    const line = (map?.[0] ?? 0) + 1;
    const where = `${path}:${line}`;
    if (type === "fence") {
      const title = /\btitle="(.+)"/.exec(info)?.[1];
      const { machine, keepsRunningAs, notRun } = notes ?? {};
      if (notRun) steps.push({ kind: "not run", where, reason: notRun });
      else if (title) steps.push({ kind: "save", machine, name: title, content });
      else if (info !== "console") steps.push({ kind: "illustration", where });
      else steps.push({ kind: "type", machine, keepsRunningAs, commands: commandsOf(content, path, line, notes) });
      notes = undefined;
    } else if (notes) {
      throw new Error(`${where}: a note for the test must stand just before its block`);
    } else if (type === "code_block") {
      steps.push({ kind: "illustration", where });
    } else if (type === "html_block") {
      notes = notesOf(content, where);
      if (!notes?.interrupt) continue;
      steps.push({ kind: "interrupt", name: notes.interrupt });
      notes = undefined;
    }
  }
  return steps;
}

function notesOf(html: string, where: string): Notes | undefined {
  const notes = /^<!-- test: (.*) -->\s*$/s.exec(html)?.[1]?.split("; ");
  const read = (note: string): [string, string] => {
    for (const [name, pattern] of Object.entries(notePatterns)) {
      const value = pattern.exec(note)?.[1];
      if (value) return [name, value];
    }
    throw new Error(`${where}: the test does not know the note "${note}"`);
  };
  return notes && Object.fromEntries(notes.map(read));
}

function commandsOf(block: string, path: string, fenceLine: number, notes: Notes = {}): Command[] {
  const commands: Command[] = [];
  for (const [index, line] of block.trimEnd().split("\n").entries()) {
    const where = `${path}:${fenceLine + index + 1}`;
    const current = commands.at(-1);
    if (current?.text.endsWith("\\")) current.text += `\n${line}`;
    else if (line.startsWith("$ "))
      commands.push({ where, text: line.slice(2), output: [], exitCode: 0, repeats: false });
    else if (current) current.output.push(line);
    else throw new Error(`${where}: a console block must begin with a command`);
  }
  Object.assign(commands.at(-1) ?? {}, { exitCode: Number(notes.exitCode ?? 0), repeats: Boolean(notes.repeats) });
  return commands;
}
