// Finds the arguments of a call that are code, and so must not have a parameter's value put into them. It knows the
// usual shells and wrappers. It cannot know what every program does with its arguments.
import { basename } from "node:path";

export interface Code {
  /** It begins with "args" or "with". */
  readonly path: readonly PropertyKey[];
  readonly value: unknown;
  readonly what:
    | "the program's name"
    | "a part of the command"
    | "shell text"
    | "the text of a program"
    | "a list of arguments";
}

const shells = /^(a|ba|da|k|mk|z|c|tc|fi|rba)?sh$/;
const interpreters = /^(python[\d.]*|perl|ruby|node|php|lua|[gm]?awk|pwsh)$/;
/** These hand their arguments to a shell. */
const shellCallers = ["ssh", "su", "runuser", "sg", "script", "watch", "eval", "parallel"];
/** These run the program that their arguments name. */
const wrappers = "busybox chroot doas env flock ionice nice nohup setpriv setsid stdbuf sudo time timeout xargs".split(
  " ",
);
/** These wrappers take a path before the program. */
const pathTakers = ["chroot", "flock"];

/** Ansible's modules that take a command line. */
const commandModules = /(^|\.)(win_)?(shell|command|raw|script|expect|cron|at)$/;
const commandOptions = ["cmd", "command", "_raw_params", "free_form", "job", "executable"];

export function codeIn(name: string, args: readonly string[], kwargs: Readonly<Record<string, unknown>>): Code[] {
  const positional = (what: Code["what"], count = args.length): Code[] =>
    args.slice(0, count).map((value, i) => ({ path: ["args", i], value, what }));
  const named = (what: Code["what"], ...keys: string[]): Code[] =>
    keys.filter((key) => key in kwargs).map((key) => ({ path: ["with", key], value: kwargs[key], what }));

  if (name === "cmd.run") return [...positional("shell text"), ...named("shell text", "command", "shell")];
  if (name === "cmd.script") return [...positional("the program's name", 1), ...named("the program's name", "script")];
  if (name === "cmd.exec") {
    const words = args.map((value, i): Word => ({ path: ["args", i], value }));
    return codeInWords([...wordsUnder("program", kwargs), ...words, ...wordsUnder("args", kwargs)]);
  }
  const takesCommand = commandModules.test(name);
  return [
    // Ansible splits these into KEY=VALUE pairs, so a value could add one.
    ...(name.split(".").length > 2 ? positional(takesCommand ? "shell text" : "a list of arguments") : []),
    ...(takesCommand ? [...named("shell text", ...commandOptions), ...codeInWords(wordsUnder("argv", kwargs))] : []),
  ];
}

interface Word extends Pick<Code, "path"> {
  readonly value: string;
}

function wordsUnder(key: string, kwargs: Readonly<Record<string, unknown>>): Word[] {
  const given = kwargs[key];
  if (Array.isArray(given)) return given.map((value, i) => ({ path: ["with", key, i], value: String(value) }));
  return given === undefined ? [] : [{ path: ["with", key], value: String(given) }];
}

/** For a program and its arguments. Where it is unsure what a word is, it takes it for code. */
function codeInWords([program, ...rest]: readonly Word[]): Code[] {
  if (program === undefined) return [];
  const name = basename(program.value);
  const own = as("the program's name", [program]);
  if (wrappers.includes(name)) return [...own, ...codeInWrapped(name, rest)];
  const known = codeInArguments(name, rest);
  if (known) return [...own, ...known];
  // Any other program may run a shell too, as in `docker exec app sh -c TEXT`.
  const inner = rest.findIndex(({ value }, i) => isOption(rest[i + 1]) && codeInArguments(basename(value), []));
  return inner === -1 ? own : [...own, ...codeInWords(rest.slice(inner))];
}

/** Undefined for a program that is not known to run its arguments. */
function codeInArguments(name: string, words: readonly Word[]): Code[] | undefined {
  if (shellCallers.includes(name)) return as("shell text", words);
  const isShell = shells.test(name);
  if (!isShell && !interpreters.test(name)) return undefined;
  // What follows the command or the script is its $0, $1 and so on, which are data.
  const givesCode = isShell ? /^-[a-z]*c[a-z]*$/ : /^-[a-z]*[ce]$/;
  const endsCode = (word: Word, i: number): boolean =>
    isSureOperand(words, i) ||
    (givesCode.test(words[i - 1]?.value ?? "") && !isOption(word) && !isOption(words[i + 1]));
  const last = words.findIndex(endsCode);
  return as(isShell ? "shell text" : "the text of a program", last === -1 ? words : words.slice(0, last + 1));
}

/** The program is the first word that can be nothing else, or any word before that which may be an option's value. */
function codeInWrapped(wrapper: string, words: readonly Word[]): Code[] {
  const isSetting = ({ value }: Word): boolean => /^(\w+=|[\d.]+[smhd]?$)/.test(value);
  const sure = words.filter((word, i) => isSureOperand(words, i) && !isSetting(word))[
    pathTakers.includes(wrapper) ? 1 : 0
  ];
  const doubtful = sure ? words.slice(0, words.indexOf(sure)) : words;
  return [
    ...codeInWords(words.slice(doubtful.length)),
    ...doubtful.flatMap((word, i) => [
      ...(isSetting(word) && !isOption(words[i - 1]) ? [] : as("a part of the command", [word])),
      ...(codeInArguments(basename(word.value), words.slice(i + 1)) ?? []),
    ]),
  ];
}

const as = (what: Code["what"], words: readonly Word[]): Code[] => words.map((word) => ({ ...word, what }));

const isOption = (word: Word | undefined): boolean => word !== undefined && /^[-+]/.test(word.value);

/** Whether the word is neither an option nor, perhaps, the value of the option before it. */
function isSureOperand(words: readonly Word[], i: number): boolean {
  const before = words[i - 1];
  return before?.value === "--" || (!isOption(words[i]) && (!isOption(before) || Boolean(before?.value.includes("="))));
}
