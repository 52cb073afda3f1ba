import { isJsonObject } from "@muster/base";
import type { Result } from "@muster/client";
import { upgradeFunction } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { changedText } from "./module-text.ts";
import { type ResultText, textOf } from "./result-text.ts";

/** An upgrade that succeeded, as its versions. Nothing for any other result. */
export function upgradeTextOf(name: string, result: Result): ResultText | undefined {
  const { value } = result;
  if (name !== upgradeFunction || result.status !== "succeeded" || !isJsonObject(value) || !value.version)
    return undefined;
  const { changed, from, version } = value;
  const versions = changed ? `from ${from} to ${version}` : `${version} already`;
  return { ...textOf({ ...result, value: undefined }), status: `${changedText(changed)}: ${plainLine(versions)}` };
}
