import { createHash } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import type { Json, JsonObject } from "@muster/base";
import { byKey } from "@muster/runtime";
import { factAt } from "@muster/targeting";

export interface FactCount {
  /** Stands for the value, and is short enough to be a page token. */
  readonly key: string;
  readonly value: Json;
  count: number;
}

const maxKeyLength = 200;
/** After this many values, other calls get their turn. */
const sliceValues = 5000;

/** How many of the members have each value of a fact, sorted by `key`. See FactCount in context.proto. */
export async function countByFact(
  members: readonly { readonly facts: JsonObject }[],
  fact: string,
  signal: AbortSignal,
): Promise<FactCount[]> {
  const counts = new Map<string, FactCount>();
  let counted = 0;
  for (const { facts } of members) {
    const values = [(factAt(facts, fact) ?? null) as Json].flat();
    for (const [key, value] of new Map((values.length > 0 ? values : [null]).map((each) => [keyOf(each), each]))) {
      const known = counts.get(key);
      if (known) known.count++;
      else counts.set(key, { key, value, count: 1 });
    }
    counted += values.length + 1;
    if (counted < sliceValues) continue;
    counted = 0;
    await setImmediate();
    signal.throwIfAborted();
  }
  return [...counts.values()].sort(byKey(({ key }) => key));
}

function keyOf(value: Json): string {
  const json = JSON.stringify(value);
  if (json.length <= maxKeyLength) return json;
  return json.slice(0, maxKeyLength).toWellFormed() + createHash("sha256").update(json).digest("hex");
}
