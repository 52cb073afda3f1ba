import { isDeepStrictEqual } from "node:util";
import { excerpt, messageOf } from "@muster/base";
import { valueAt } from "./diff.ts";

/** Matches any value. */
export const present: unique symbol = Symbol.for("muster.present");
/** Matches only where there is no value. */
export const absent: unique symbol = Symbol.for("muster.absent");

/** A predicate is also called where there is no value. */
export type Matcher<Value> = Value | typeof present | typeof absent | ((value: Value | undefined) => boolean);

/** One change of one object. `old` is undefined for a creation, and `new` for a deletion. */
export interface Revision<Body> {
  readonly body: Body;
  readonly old: Body | undefined;
  readonly new: Body | undefined;
}

/** A handler fires only if all of its filters pass. */
export interface Filters<Body> {
  readonly labels?: Readonly<Record<string, Matcher<string>>>;
  readonly annotations?: Readonly<Record<string, Matcher<string>>>;
  /**
   * `"labels.tier"`, or `["labels", "example.com/tier"]`. For an update the field must have changed. For other causes
   * it must be present.
   */
  readonly field?: string | readonly string[];
  /** What the field must now be. */
  // biome-ignore lint/suspicious/noExplicitAny: a predicate knows the type of its own field
  readonly value?: Matcher<string | number | boolean | null | object> | ((value: any) => boolean);
  readonly when?: (revision: Revision<Body>) => boolean;
}

export function pathOf(field: Filters<unknown>["field"]): readonly string[] | undefined {
  return typeof field === "string" ? field.split(".") : field;
}

/** Why a handler does not fire. A filter that throws stops its handler too, and the caller must log that. */
export interface FilterRejection {
  readonly reason: string;
  readonly threw: boolean;
}

/**
 * Returns the first filter that rejects the revision. `needsField` is false for handlers of updates and field changes.
 */
export function checkFilters<Body>(
  filters: Filters<Body>,
  revision: Revision<Body>,
  needsField: boolean,
): FilterRejection | undefined {
  const path = pathOf(filters.field);
  const wanted = filters.value === undefined && needsField ? present : filters.value;
  const pairs = (["labels", "annotations"] as const).flatMap((kind) =>
    Object.entries(filters[kind] ?? {}).map(([key, matcher]) => [[kind, key], matcher] as const),
  );
  let name = "";
  try {
    for (const [at, matcher] of [...pairs, ...(path && wanted !== undefined ? [[path, wanted] as const] : [])]) {
      name = at.join(".");
      const value = valueAt(revision.body, at);
      if (!matches(matcher, value))
        return { reason: `${name} is ${show(value)}, ${describeMismatch(matcher)}`, threw: false };
    }
    name = "when";
    return filters.when && !toBoolean(filters.when(revision)) ? { reason: "`when` said no", threw: false } : undefined;
  } catch (error) {
    return { reason: `the filter on ${name} threw: ${messageOf(error)}`, threw: true };
  }
}

function matches(matcher: unknown, value: unknown): boolean {
  if (matcher === present || matcher === absent) return (value !== undefined) === (matcher === present);
  return typeof matcher === "function" ? toBoolean(matcher(value)) : isDeepStrictEqual(matcher, value);
}

/** A promise is refused, since it would always count as true. */
function toBoolean(result: unknown): boolean {
  if (result instanceof Promise) throw new Error("a filter cannot be async");
  return Boolean(result);
}

function show(value: unknown): string {
  return value === undefined ? "absent" : excerpt(JSON.stringify(value), 80);
}

function describeMismatch(matcher: unknown): string {
  if (typeof matcher === "function") return "which its predicate refuses";
  return `and must be ${matcher === present ? "present" : show(matcher === absent ? undefined : matcher)}`;
}
