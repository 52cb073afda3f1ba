import type { Json } from "@muster/base";
import { diffLinesOf } from "@muster/text";
import { paint } from "./terminal.ts";

const colours: Record<string, "red" | "green" | "cyan"> = { "-": "red", "+": "green", "@": "cyan" };

/** A module's `diff`, in colour. Nothing if it is not in one of Ansible's forms. */
export function paintedDiffOf(diff: Json | undefined): string[] | undefined {
  return diffLinesOf(diff)?.map(paintDiffLine);
}

export function paintDiffLine(line: string): string {
  return paint(colours[line[0] ?? ""] ?? "reset", line);
}
