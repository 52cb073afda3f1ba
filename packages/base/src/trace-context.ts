/** A W3C `traceparent` as it may be passed on, or nothing if it is not one. */
export function validTraceparent(text: unknown): string | undefined {
  const isValid = typeof text === "string" && /^00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}$/.test(text);
  return isValid ? text : undefined;
}
