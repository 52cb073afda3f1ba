import { isJsonObject } from "@muster/base";
import type { Result } from "@muster/client";
import { plainLine } from "@muster/text";
import { paintedDiffOf } from "./diff-text.ts";
import { changedText } from "./module-text.ts";
import { type ResultText, textOf } from "./result-text.ts";

/** A line for each thing that a push changed, or would change. Nothing for a result that has no such list. */
export function pushTextOf(name: string, result: Result): ResultText | undefined {
  const { value } = result;
  if (name !== "file.push" || result.status !== "succeeded" || !isJsonObject(value)) return undefined;
  const { changed, changes, unlisted, diff } = value;
  if (!Array.isArray(changes)) return undefined;
  const lines = changes.filter(isJsonObject).map(({ action, path }) => `${action} ${path}`);
  if (unlisted) lines.push(`and ${unlisted} more`);
  return {
    ...textOf({ ...result, value: undefined }),
    status: changedText(changed),
    value: [...lines.map(plainLine), ...(paintedDiffOf(diff) ?? [])],
  };
}
