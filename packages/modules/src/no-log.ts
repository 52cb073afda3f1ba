import { isPasswordName, type Module } from "@muster/protocol";
import type { Marks } from "./argument-spec.ts";

/** The names travel with every order, inside a description of at most 32 KiB. */
const maxNamesBytes = 16 * 1024;

export const noMarks: Marks = { secret: [], plain: [], synonyms: [], hasUnnamed: false };

/** A module's secret arguments, from the marks of all its files. Null if they cannot all be named. */
export function noLogOf(all: readonly Marks[]): Module["noLog"] {
  if (all.some(({ hasUnnamed }) => hasUnnamed)) return null;
  const plain = new Set(all.flatMap((marks) => marks.plain));
  const synonyms = all.flatMap((marks) => marks.synonyms);
  const passwords = synonyms.filter(([name = ""]) => !plain.has(name)).flatMap((names) => names.filter(isPasswordName));
  const secret = new Set([...all.flatMap((marks) => marks.secret), ...passwords]);
  const others = synonyms.filter((names) => names.some((name) => secret.has(name))).flat();
  const names = [...new Set([...secret, ...others])].sort();
  return JSON.stringify(names).length <= maxNamesBytes ? { names } : null;
}

/** For a module that may run any one of these. */
export function noLogOfAny(modules: readonly Module[]): Module["noLog"] {
  return noLogOf(modules.map(({ noLog }) => ({ ...noMarks, secret: noLog?.names ?? [], hasUnnamed: !noLog })));
}

/** The names in each comment such as `# no_log: token, api_key`, which a file in any language may have. */
export function marksInComments(source: string): Marks {
  const lists = [...source.matchAll(/^[ \t]*(?:#|\/\/|--|;)+[ \t]*no_log[ \t]*:(.*)$/gim)];
  return { ...noMarks, secret: lists.flatMap(([, list = ""]) => list.match(/\w[\w-]*/g) ?? []) };
}
