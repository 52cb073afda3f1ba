import { type Timestamp, toMs } from "@muster/protocol";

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
