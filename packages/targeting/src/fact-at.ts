import { valuesAt } from "./key-path.ts";
import { Meter } from "./meter.ts";

/**
 * The fact that a key such as `disks:/:used_percent` names, or undefined if there is none. A key that leads to several
 * values, through `*` or through a list of maps, gives a list of them.
 */
export function factAt(facts: Readonly<Record<string, unknown>>, key: string): unknown {
  // There is no pattern to match, so the work is bounded by the size of the facts and the length of the key.
  const values = valuesAt(key, facts, new Meter(Number.POSITIVE_INFINITY));
  return values.length > 1 || (values.length === 1 && key.split(":").includes("*")) ? values : values[0];
}
