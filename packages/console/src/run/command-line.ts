import type { FunctionInfoJson } from "@muster/protocol";
import { shellWord } from "@muster/text";
import { toRecord } from "../components/pairs.ts";
import { namedWordOf, toArguments } from "./arguments.ts";
import { type Draft, switchFlags, textFlags } from "./draft.ts";

/** The command that publishes the same job. A secret argument is read from a variable, and so is not on screen. */
export function commandLineOf(target: string, signature: FunctionInfoJson, draft: Draft): string {
  const { args, kwargs } = toArguments(draft, signature);
  const pairs = (flag: string, noun: string, given: Draft["env"]): string[] =>
    Object.entries(toRecord(noun, given)).flatMap(([key, value]) => [`--${flag}`, shellWord(`${key}=${value}`)]);
  const flags = [
    ...textFlags.flatMap((flag) =>
      draft.flags[flag]?.trim() ? [`--${flag}`, shellWord(draft.flags[flag].trim())] : [],
    ),
    ...switchFlags.flatMap((flag) => (draft.flags[flag] ? `--${flag}` : [])),
    ...pairs("env", "variable", draft.env),
    ...pairs("label", "label", draft.labels),
  ];

  const secrets = new Set(signature.parameters.flatMap(({ name, secret }) => (secret ? name : [])));
  const named = Object.entries(kwargs).map(([key, value]) =>
    secrets.has(key) ? `${key}="$${key.toUpperCase()}"` : shellWord(namedWordOf(key, value)),
  );
  const isShell = signature.name === "cmd.run" && named.length === 0;
  const head = ["muster", isShell ? "sh" : "run", shellWord(target), ...(isShell ? [] : [shellWord(signature.name)])];
  // After "--", no word is taken for a flag or a named argument.
  const isAmbiguous = args.some((word) => word.startsWith("-") || (!isShell && /^\w+:?=/.test(word)));
  const words = args.map(shellWord);
  return [...head, ...(isAmbiguous ? [...named, ...flags, "--", ...words] : [...words, ...named, ...flags])].join(" ");
}
