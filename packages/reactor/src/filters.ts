import { isDeepStrictEqual } from "node:util";
import { excerpt, messageOf } from "@muster/base";
import { valueAt } from "./diff.ts";

/** Matches any value. */
export const present: unique symbol = Symbol.for("muster.present");
/** Matches only where there is no value. */
export const absent: unique symbol = Symbol.for("muster.absent");

/** A predicate is also asked where there is no value. */
export type Matcher<Value> = Value | typeof present | typeof absent | ((value: Value | undefined) => boolean);

/** One change of one object. Either side is absent where the object did not exist. */
export interface Revision<Body> {
  readonly body: Body;
  readonly old: Body | undefined;
  readonly new: Body | undefined;
}

/** All that are given must pass. */
export interface Filters<Body> {
  readonly labels?: Readonly<Record<string, Matcher<string>>>;
  readonly annotations?: Readonly<Record<string, Matcher<string>>>;
  /** `"labels.tier"`, or `["labels", "example.com/tier"]`. For an update it must have changed, and otherwise be present. */
  readonly field?: string | readonly string[];
  /** What the field must now be. */
  // biome-ignore lint/suspicious/noExplicitAny: a predicate knows the type of its own field
  readonly value?: Matcher<string | number | boolean | null | object> | ((value: any) => boolean);
  readonly when?: (revision: Revision<Body>) => boolean;
}

export function pathOf(field: Filters<unknown>["field"]): readonly string[] | undefined {
  return typeof field === "string" ? field.split(".") : field;
}

/** A filter that threw stops its handler too, and is a fault to report. */
export interface Obstacle {
  readonly reason: string;
  readonly threw: boolean;
}

/** The first filter that the revision does not pass. `needsField` is false for a handler of changes to it. */
export function obstacleTo<Body>(
  filters: Filters<Body>,
  revision: Revision<Body>,
  needsField: boolean,
): Obstacle | undefined {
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
        return { reason: `${name} is ${show(value)}, ${complaintOf(matcher)}`, threw: false };
    }
    name = "when";
    return filters.when && !answerOf(filters.when(revision)) ? { reason: "`when` said no", threw: false } : undefined;
  } catch (error) {
    return { reason: `the filter on ${name} threw: ${messageOf(error)}`, threw: true };
  }
}

function matches(matcher: unknown, value: unknown): boolean {
  if (matcher === present || matcher === absent) return (value !== undefined) === (matcher === present);
  return typeof matcher === "function" ? answerOf(matcher(value)) : isDeepStrictEqual(matcher, value);
}

/** Any promise would count as yes. */
function answerOf(answer: unknown): boolean {
  if (answer instanceof Promise) throw new Error("a filter cannot be async");
  return Boolean(answer);
}

function show(value: unknown): string {
  return value === undefined ? "absent" : excerpt(JSON.stringify(value), 80);
}

function complaintOf(matcher: unknown): string {
  if (typeof matcher === "function") return "which its predicate refuses";
  return `and must be ${matcher === present ? "present" : show(matcher === absent ? undefined : matcher)}`;
}
