import { formatBytes, isDeeperThan, isJsonObject, quote } from "@muster/base";
import { invalid } from "./error.ts";
import { limits } from "./limits.ts";

/** Checks a member's facts. The agent does so to tell its owner, and the mesh because it cannot trust the agent. */
export function checkFacts(json: string, maxBytes: number = limits.factsBytes): void {
  const bytes = Buffer.byteLength(json);
  if (bytes > maxBytes) {
    throw invalid(`the facts are ${formatBytes(bytes)} as JSON, and the limit is ${formatBytes(maxBytes)}`);
  }
  let facts: unknown;
  try {
    facts = JSON.parse(json);
  } catch {}
  if (!isJsonObject(facts)) throw invalid("the facts must be a JSON object");
  if (isDeeperThan(facts, limits.jsonDepth)) {
    throw invalid(`the facts are nested deeper than the limit of ${limits.jsonDepth} levels`);
  }
}

/** Checks the keys by which a listing asks for facts, such as `disks:/:used_percent`. */
export function checkFactKeys(keys: readonly string[]): void {
  if (keys.length > limits.factsPerListing) {
    throw invalid(`${keys.length} facts are asked for, and the limit is ${limits.factsPerListing}`);
  }
  for (const key of keys) {
    if (key.length > limits.factKeyLength) {
      throw invalid(`the fact ${quote(key)} is longer than the limit of ${limits.factKeyLength} characters`);
    }
    if (key.split(":").includes("")) throw invalid(`${quote(key)} is not a fact's key: write KEY or KEY:SUBKEY`);
  }
}
