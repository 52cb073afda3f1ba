import { fromMs, invalid, type Timestamp, toMs } from "@muster/protocol";

export function toIsoTime(time: Timestamp | null): string | undefined {
  return time === null ? undefined : new Date(toMs(time)).toISOString();
}

/** Leaves out the fields that do not apply, so that an object and its JSON have the same keys. */
export function compact<Fields extends object>(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields;
}

/** In the order of their keys. Nothing if there are none. */
export function pairsOrNothing(pairs: Readonly<Record<string, string>>): Record<string, string> | undefined {
  const entries = Object.entries(pairs).sort(([a], [b]) => (a < b ? -1 : 1));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Values to set, and `null` for each key to remove. */
export type PairChanges = Readonly<Record<string, string | null>>;

export function toEdit(what: string, changes: PairChanges): { set: Record<string, string>; remove: string[] } {
  const entries = Object.entries(changes);
  for (const [key, value] of entries) if (value !== null) checkText(`the ${what} ${key}`, value);
  return {
    set: Object.fromEntries(entries.flatMap(([key, value]) => (value === null ? [] : [[key, value.toWellFormed()]]))),
    remove: entries.flatMap(([key, value]) => (value === null ? key : [])),
  };
}

/** Protobuf would send `undefined` as the word, which is no value to put in `rm -rf /srv/$APP`. */
export function checkText(what: string, value: unknown): void {
  if (typeof value !== "string")
    throw invalid(`${what} must be a string, and is ${value === null ? "null" : typeof value}`);
}

/** A span of time. `since` is inside it, and `until` is not. */
export interface TimeSpan {
  readonly since?: Date | undefined;
  readonly until?: Date | undefined;
}

export function toTimestamps({ since, until }: TimeSpan): { since: Timestamp | null; until: Timestamp | null } {
  for (const [name, time] of Object.entries({ since, until })) {
    if (time !== undefined && !(time instanceof Date && time.getTime() >= 0)) {
      throw invalid(`${name} must be a valid Date, from 1970 on`);
    }
  }
  if (since && until && since > until) throw invalid("since is later than until, so nothing can lie between them");
  return { since: fromMs(since?.getTime()), until: fromMs(until?.getTime()) };
}

/** On the wire an empty filter selects everything. Here it is more likely a variable that was not set. */
export function checkFilters(filters: Readonly<Record<string, unknown>>): void {
  for (const [name, value] of Object.entries(filters)) {
    if (value !== undefined) checkText(name, value);
    if (value === "") throw invalid(`the ${name} is empty`);
  }
}
