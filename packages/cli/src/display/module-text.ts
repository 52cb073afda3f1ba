import type { Json } from "@muster/base";
import type { Result } from "@muster/client";
import { type Verdict, verdictOf } from "@muster/text";
import { paintedDiffOf } from "./diff-text.ts";
import { linesOf, type ResultText, statusTextOf, textOf } from "./result-text.ts";
import { paint } from "./terminal.ts";

/** A module's result as its verdict alone. Nothing for any other result. */
export function moduleTextOf(name: string, result: Result, withDiff: boolean): ResultText | undefined {
  const failed = result.status !== "succeeded";
  const verdict = verdictOf(name, result.value, failed);
  if (verdict === undefined) return undefined;
  const { output, errors } = textOf({ ...result, value: undefined });
  return {
    status: failed ? statusTextOf({ ...result, exitCode: verdict.exitCode }) : successTextOf(verdict),
    output,
    value: [...linesOf(verdict.stdout), ...((withDiff && paintedDiffOf(verdict.diff)) || [])],
    valueErrors: [...linesOf(verdict.stderr), ...verdict.warnings],
    errors,
  };
}

function successTextOf({ changed, skipped, message }: Verdict): string {
  return `${changedText(changed)}${skipped ? ", module skipped" : ""}${message && `: ${message}`}`;
}

export function changedText(changed: Json | undefined): string {
  return changed === true ? paint("yellow", "changed") : paint("green", "ok");
}
