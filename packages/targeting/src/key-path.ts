import type { Meter, TextTest } from "./meter.ts";

/** One way to split `key:value`, which may have many colons: `segment` ends the key, and all the rest is the value. */
export interface KeySplit {
  readonly segment: string;
  /** Undefined if the rest is not a valid pattern. The other splits are still tried. */
  readonly value: ValuePattern | undefined;
}

export interface ValuePattern {
  readonly source: string;
  readonly testValue: TextTest;
  /** Unlike values, keys are case-sensitive. */
  readonly testKey: TextTest;
}

type JsonMap = Readonly<Record<string, unknown>>;

/** What it costs to visit a value, and to list one key of a map, which V8 has to sort. */
const valueSteps = 12;
const keySteps = 40;

/**
 * Walks down one segment at a time, and tries the value at each level. No part of `root` is visited twice in a level.
 */
export function matchesPath(splits: readonly KeySplit[], root: JsonMap, meter: Meter): boolean {
  let reached: readonly unknown[] = [root];
  for (const { segment, value } of splits) {
    reached = descend(reached, segment, meter);
    if (reached.length === 0) return false;
    if (value && anyMatches(reached, value, meter)) return true;
  }
  return false;
}

/** The values under a whole key. A top-level key that has colons in it is found as it is. */
export function valuesAt(key: string, root: JsonMap, meter: Meter): readonly unknown[] {
  meter.spend(valueSteps + key.length);
  if (Object.hasOwn(root, key)) return [root[key]];
  let reached: readonly unknown[] = [root];
  for (const segment of key.split(":")) {
    reached = descend(reached, segment, meter);
    if (reached.length === 0) break;
  }
  return reached;
}

export function descend(values: readonly unknown[], segment: string, meter: Meter): unknown[] {
  const children: unknown[] = [];
  for (const value of values) {
    if (!Array.isArray(value)) continue;
    meter.spend(valueSteps + segment.length);
    if (segment === "*") {
      meter.spend(value.length);
      for (const element of value) if (isMap(element)) children.push(element);
    } else if (/^-?\d+$/.test(segment)) {
      children.push(value.at(Number(segment)));
    }
  }
  for (const value of flattenLists(values, meter)) {
    meter.spend(valueSteps);
    if (!isMap(value)) continue;
    if (segment === "*") for (const key of keysOf(value, meter)) children.push(value[key]);
    else if (Object.hasOwn(value, segment)) children.push(value[segment]);
  }
  return children.includes(undefined) ? children.filter((child) => child !== undefined) : children;
}

function anyMatches(values: readonly unknown[], pattern: ValuePattern, meter: Meter): boolean {
  if (pattern.source === "*") return values.some((value) => !isEmpty(value, meter));
  return flattenLists(values, meter).some((value) => {
    meter.spend(valueSteps);
    if (isMap(value)) {
      return Object.hasOwn(value, pattern.source) || keysOf(value, meter).some((key) => pattern.testKey(key, meter));
    }
    // Python, and so Salt, spells null "None".
    if (value === null && pattern.testValue("None", meter)) return true;
    if (typeof value === "number") meter.spend(valueSteps);
    return !Array.isArray(value) && pattern.testValue(String(value), meter);
  });
}

/** The values, and the elements of the lists among them at any depth, with each list and map only once. */
export function flattenLists(values: readonly unknown[], meter: Meter): readonly unknown[] {
  if (values.length === 1 && !Array.isArray(values[0])) return values;
  const seen = new Set<object>();
  const flattened: unknown[] = [];
  const add = (value: unknown) => {
    meter.spend(2);
    if (typeof value === "object" && value !== null) {
      meter.spend(valueSteps);
      if (seen.has(value)) return;
      seen.add(value);
    }
    flattened.push(value);
  };
  values.forEach(add);
  for (const value of flattened) if (Array.isArray(value)) value.forEach(add);
  return flattened;
}

function isEmpty(value: unknown, meter: Meter): boolean {
  meter.spend(valueSteps);
  return Array.isArray(value) ? value.length === 0 : isMap(value) && keysOf(value, meter).length === 0;
}

export function isMap(value: unknown): value is JsonMap {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function keysOf(map: JsonMap, meter: Meter): string[] {
  const keys = Object.keys(map);
  meter.spend(keys.length * keySteps);
  return keys;
}
