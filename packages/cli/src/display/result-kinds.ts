import { isJsonObject, quote } from "@muster/base";
import type { Result } from "@muster/client";
import { resultStatuses } from "@muster/protocol";
import { InvalidArgumentError } from "commander";

/** `ok` is a success that changed nothing. */
const resultKinds = [...resultStatuses, "changed", "ok"] as const;

/** What `--only` selects results by. */
export type ResultKind = (typeof resultKinds)[number];

export function asResultKinds(text: string, earlier: readonly ResultKind[] = []): ResultKind[] {
  const kinds = text.split(",").map((word) => {
    const kind = resultKinds.find((known) => known === word.trim());
    if (kind) return kind;
    throw new InvalidArgumentError(`${quote(word)} is not one of ${resultKinds.join(", ")}.`);
  });
  return [...earlier, ...kinds];
}

export function hasChanged({ value }: Result): boolean {
  return isJsonObject(value) && value.changed === true;
}

export function isOneOf(kinds: readonly ResultKind[], result: Result): boolean {
  const verdict = hasChanged(result) ? "changed" : result.status === "succeeded" && "ok";
  return kinds.some((kind) => kind === result.status || kind === verdict);
}
