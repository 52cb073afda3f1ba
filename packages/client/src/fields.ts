import { type Timestamp, toMs } from "@muster/protocol";

export function toIsoTime(time: Timestamp | null): string | undefined {
  return time === null ? undefined : new Date(toMs(time)).toISOString();
}

/** Leaves out the fields that do not apply, so that an object and its JSON have the same keys. */
export function compact<Fields extends object>(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields;
}
