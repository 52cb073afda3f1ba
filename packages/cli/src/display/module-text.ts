import { excerpt, isJsonObject, type Json, type JsonObject } from "@muster/base";
import type { Result } from "@muster/client";
import { ansibleSource, mayBeModule, sourceOf } from "@muster/protocol";
import { diffLinesOf } from "./diff-text.ts";
import { plainJson, plainLine } from "./plain-text.ts";
import { linesOf, type ResultText, statusTextOf, textOf } from "./result-text.ts";
import { paint } from "./terminal.ts";

const messageLength = 200;

/**
 * What a reader needs of a module's result: whether it changed anything, and why it failed. Times and temporary paths
 * are left out with the rest, so that members which did the same have the same text. Nothing for any other result.
 */
export function moduleTextOf(name: string, result: Result, withDiff: boolean): ResultText | undefined {
  const { value, status } = result;
  if (!isJsonObject(value) || !mayBeModule(name)) return undefined;
  // A function of the user's own may return any data, and then the data is what the reader asked for.
  const isVerdict = sourceOf(name) === ansibleSource || "changed" in value || "failed" in value;
  if (!isVerdict) return undefined;

  const written = textOf({ ...result, value: undefined });
  const failed = status !== "succeeded";
  // Some modules that run no command give a number such as 257 with their errors.
  const exitCode = typeof value.rc === "number" && value.rc <= 255 ? value.rc : undefined;
  // Other modules, such as apt, return what their tools printed, which differs on every member.
  const outputOf = (output: Json | undefined): string[] =>
    typeof output === "string" && (failed || exitCode !== undefined) ? linesOf(output) : [];
  const warnings = [value.warnings ?? []].flat().map((warning) => `warning: ${lineOf(warning)}`);
  return {
    status: failed ? statusTextOf({ ...result, exitCode }) : verdictOf(value),
    output: written.output,
    value: [...outputOf(value.stdout), ...(withDiff && value.changed ? (diffLinesOf(value.diff) ?? []) : [])],
    valueErrors: [...outputOf(value.stderr), ...warnings],
    errors: written.errors,
  };
}

function verdictOf({ changed, skipped, msg }: JsonObject): string {
  const message = msg ? lineOf(msg) : "";
  return `${changedText(changed)}${skipped ? ", module skipped" : ""}${message && `: ${excerpt(message, messageLength)}`}`;
}

export function changedText(changed: Json | undefined): string {
  return changed === true ? paint("yellow", "changed") : paint("green", "ok");
}

function lineOf(message: Json): string {
  return typeof message === "string" ? plainLine(message).trim() : plainJson(message);
}
