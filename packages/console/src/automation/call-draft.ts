import type { ExecutionJson, RunbookJson } from "@muster/protocol";
import { shellWord } from "@muster/text";
import { hrefOf } from "../components/url-state.ts";

/** What has been typed. A parameter that has not been touched is absent, and gets its default. */
export interface CallDraft {
  readonly values: Readonly<Record<string, string>>;
  readonly limit: string;
  readonly check: boolean;
}

export const emptyCall: CallDraft = { values: {}, limit: "", check: false };

export function toCall({ name, parameters }: RunbookJson, { values, limit, check }: CallDraft) {
  // A new version may have dropped a parameter since it was typed.
  const given = Object.entries(values).filter(([key, value]) => value && parameters.some((it) => it.name === key));
  return { name, parameters: Object.fromEntries(given), limit: limit.trim(), check };
}

/** A secret is read from a file, and so is not on screen. */
export function commandLineOf(runbook: RunbookJson, draft: CallDraft): string {
  const { name, parameters, limit, check } = toCall(runbook, draft);
  const isSecret = (key: string): boolean => runbook.parameters.some((it) => it.name === key && it.type === "secret");
  const words = Object.entries(parameters).map(([key, value]) =>
    isSecret(key) ? `--param-file ${key}=FILE` : shellWord(`${key}=${value}`),
  );
  const flags = [...(limit ? ["--limit", shellWord(limit)] : []), ...(check ? ["--check"] : [])];
  return ["muster runbook run", name, ...words, ...flags].join(" ");
}

/** The runbook's form, filled in as this execution's was, but for its secrets. */
export function hrefOfRepeat({ runbook, parameters, limit, check }: ExecutionJson): string {
  const values = Object.entries(parameters).map(([name, value]) => [`with.${name}`, value]);
  return hrefOf(`/runbooks/${runbook}`, { ...Object.fromEntries(values), limit, check: check ? "true" : "" });
}

export function draftOfQuery({ parameters }: RunbookJson, query: URLSearchParams): CallDraft {
  const values = parameters.flatMap(({ name, type }) => {
    const value = query.get(`with.${name}`);
    return value === null || type === "secret" ? [] : [[name, value]];
  });
  return { values: Object.fromEntries(values), limit: query.get("limit") ?? "", check: query.has("check") };
}
