import { excerpt, isJsonObject, type Json } from "@muster/base";
import { ansibleSource, mayBeModule, sourceOf } from "@muster/protocol";
import { plainJson, plainLine } from "./plain-text.ts";

/**
 * What a reader needs of a module's value: whether it changed anything, and why it failed. Times and temporary paths
 * are left out with the rest, so that members which did the same have equal verdicts.
 */
export interface Verdict {
  readonly changed: boolean;
  readonly skipped: boolean;
  /** One short line. */
  readonly message: string;
  /** These three are those of the command that the module ran. */
  readonly exitCode: number | undefined;
  readonly stdout: string;
  readonly stderr: string;
  readonly warnings: readonly string[];
  /** In one of Ansible's forms. */
  readonly diff: Json | undefined;
}

const messageLength = 200;

/** Undefined for the value of any other function. */
export function verdictOf(name: string, value: Json | undefined, failed: boolean): Verdict | undefined {
  if (!isJsonObject(value) || !mayBeModule(name)) return undefined;
  // A function of the user's own may return any data, and then the data is what the reader asked for.
  if (sourceOf(name) !== ansibleSource && !("changed" in value || "failed" in value)) return undefined;
  // Some modules that run no command give a number such as 257 with their errors.
  const exitCode = typeof value.rc === "number" && value.rc <= 255 ? value.rc : undefined;
  // Other modules, such as apt, return what their tools printed, which differs on every member.
  const outputOf = (output: Json | undefined): string =>
    typeof output === "string" && (failed || exitCode !== undefined) ? output : "";
  return {
    changed: value.changed === true,
    skipped: Boolean(value.skipped),
    message: value.msg && !failed ? excerpt(lineOf(value.msg), messageLength) : "",
    exitCode,
    stdout: outputOf(value.stdout),
    stderr: outputOf(value.stderr),
    warnings: [value.warnings ?? []].flat().map((warning) => `warning: ${lineOf(warning)}`),
    diff: value.changed ? value.diff : undefined,
  };
}

function lineOf(message: Json): string {
  return typeof message === "string" ? plainLine(message).trim() : plainJson(message);
}
