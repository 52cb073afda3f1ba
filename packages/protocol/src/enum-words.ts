/** The word that users read for an enum's value: "awaiting_approval" for EXECUTION_STATE_AWAITING_APPROVAL. */
export type EnumWord<Name, Prefix extends string> = Name extends `${Prefix}_${infer Word}`
  ? Exclude<Lowercase<Word>, "unspecified">
  : never;

export function wordOfEnum<Name extends string, Prefix extends string>(
  prefix: Prefix,
  name: Name,
): EnumWord<Name, Prefix> {
  // A value from a later release arrives as a number.
  return String(name).replace(`${prefix}_`, "").toLowerCase() as EnumWord<Name, Prefix>;
}

export function enumOfWord<Prefix extends string, Word extends string>(prefix: Prefix, word: Word) {
  return `${prefix}_${word.toUpperCase() as Uppercase<Word>}` as const;
}
