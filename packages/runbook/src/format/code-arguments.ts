// Finds the arguments of a call that are code, and so must not have a parameter's value put into them. It knows the
// usual shells and wrappers. It cannot know what every program does with its arguments.
import { basename } from "node:path";

export interface Code {
  /** It begins with "args" or "with". */
  readonly path: readonly PropertyKey[];
  readonly value: unknown;
  readonly what: "the program's name" | "shell text" | "the text of a program" | "a list of arguments";
}

const shells = /^(a|ba|da|k|mk|z|c|tc|fi|rba)?sh$/;
const interpreters = /^(python[\d.]*|perl|ruby|node|php|lua|[gm]?awk|pwsh)$/;
/** These hand their arguments to a shell. */
const shellCallers = ["ssh", "su", "runuser", "sg", "script", "watch", "eval", "parallel"];
/** These run the program that their arguments name. */
const wrappers = "busybox chroot doas env flock ionice nice nohup setpriv setsid stdbuf sudo time timeout xargs".split(
  " ",
);
/** The options, among those of the shells and wrappers, that people give with a separate value. */
const optionWithValue = /^([-+][a-z]*[oO]|-[ugv]|--user|--group)$/;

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

/** For a program and its arguments. */
function codeInWords([program, ...rest]: readonly Word[]): Code[] {
  if (program === undefined) return [];
  const as = (what: Code["what"], words: readonly Word[]): Code[] => words.map((word) => ({ ...word, what }));
  const name = basename(program.value);
  const first = firstOperand(rest);
  const own = as("the program's name", [program]);
  if (shellCallers.includes(name)) return [...own, ...as("shell text", rest)];
  // What follows the command is its $0, $1 and so on, which are data.
  if (shells.test(name)) return [...own, ...as("shell text", rest.slice(0, first + 1))];
  if (interpreters.test(name)) return [...own, ...as("the text of a program", rest.slice(first, first + 1))];
  if (wrappers.includes(name)) return [...own, ...codeInWords(rest.slice(first))];
  // Any other program may run a shell too, as in `docker exec app sh -c TEXT`.
  const shell = rest.findIndex(({ value }, i) => shells.test(basename(value)) && /^-/.test(rest[i + 1]?.value ?? ""));
  return shell === -1 ? own : [...own, ...codeInWords(rest.slice(shell))];
}

/** Passes over options, their values, variables for `env`, and numbers such as a timeout. */
function firstOperand(words: readonly Word[]): number {
  const isOperand = ({ value }: Word, i: number): boolean =>
    !/^([-+][\w-]*$|--?[\w-]+=|\d+[smhd]?$)/.test(value) &&
    !(/^\w+=/.test(value) && !/^-\w*[ce]$/.test(words[i - 1]?.value ?? "")) &&
    !optionWithValue.test(words[i - 1]?.value ?? "");
  const found = words.findIndex(isOperand);
  return found === -1 ? words.length : found;
}
