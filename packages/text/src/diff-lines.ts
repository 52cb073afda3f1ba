import { isJsonObject, type Json } from "@muster/base";
import { structuredPatch } from "diff";
import { plainLine, plainText, readableJson } from "./plain-text.ts";

/**
 * A module's `diff`, as a unified diff. Nothing if it is not in one of Ansible's forms. The time that it takes grows
 * with the square of `maxEdits`.
 */
export function diffLinesOf(diff: Json | undefined, maxEdits = 2000): string[] | undefined {
  const parts = [diff].flat().map((part) => (isJsonObject(part) ? linesOfPart(part, maxEdits) : undefined));
  if (parts.includes(undefined)) return undefined;
  return parts.flatMap((lines) => lines ?? []);
}

function linesOfPart(part: Record<string, Json>, maxEdits: number): string[] | undefined {
  if (typeof part.prepared === "string") return plainText(part.prepared).trimEnd().split("\n");
  if (Object.keys(part).every((key) => key.endsWith("_header"))) return [];
  if (part.src_binary || part.dst_binary) return ["(no diff: the file is binary)"];
  if (part.src_larger || part.dst_larger) return ["(no diff: the file is too large)"];
  if (part.before === undefined || part.after === undefined) return undefined;
  const body = hunkLinesOf(textOf(part.before), textOf(part.after), maxEdits) ?? [
    `(no diff: more than ${maxEdits} lines differ; --json has both sides)`,
  ];
  const header = (side: string): string => plainLine(String(part[`${side}_header`] ?? side));
  // plainText makes every line end in LF, and removes colour codes.
  if (body.length === 0 && typeof part.before === "string" && part.before !== part.after)
    body.push("(only line endings or colour codes differ)");
  return body.length === 0 ? [] : [`--- ${header("before")}`, `+++ ${header("after")}`, ...body];
}

/** A unified diff without its header. Undefined if more than `maxEditLength` lines differ. */
export function hunkLinesOf(before: string, after: string, maxEditLength: number): string[] | undefined {
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength });
  return patch?.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${rangeOf(oldStart, oldLines)} +${rangeOf(newStart, newLines)} @@`,
    ...lines,
  ]);
}

/** An empty range is named by the line before it. */
function rangeOf(start: number, lines: number): string {
  return `${lines === 0 ? start - 1 : start},${lines}`;
}

function textOf(side: Json): string {
  return typeof side === "string" ? plainText(side) : `${readableJson(side)}\n`;
}
