import { formatBytes, isDeeperThan, isJsonObject } from "@muster/base";
import { invalid } from "./error.ts";
import { limits } from "./limits.ts";

/** Checks a member's facts. The agent does so to tell its owner, and the mesh because it cannot trust the agent. */
export function checkFacts(json: string): void {
  const bytes = Buffer.byteLength(json);
  if (bytes > limits.factsBytes) {
    throw invalid(`the facts are ${formatBytes(bytes)} as JSON, and the limit is ${formatBytes(limits.factsBytes)}`);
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
