import { isDeeperThan } from "@muster/base";

/** Control characters but tab and newline, and the marks that reorder text or break its lines. */
const unsafe = /[^\P{Cc}\t\n]|[\u2028-\u202e\u2066-\u2069]/gu;

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Makes a member's text safe for a terminal. Colour codes are removed, and other control characters are escaped. */
export function plainText(text: string): string {
  return (
    text
      // biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
      .replace(/\x1b\[[\d;]{0,40}m/g, "")
      // A bare CR would overwrite the prefix that names the member.
      .replace(/\r\n?/g, "\n")
      .replace(unsafe, (character) => escaped(character).replace("\\u00", "\\x"))
  );
}

export function plainLine(text: string): string {
  return plainText(text).replace(/[\n\t]/g, " ");
}

/** JSON that parses to the same value. JSON.stringify alone lets DEL and the C1 controls through. */
export function plainJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(unsafe, escaped);
}

/** Indented, unless that could make it many times larger: every line of a deep value would begin with its depth. */
export function readableJson(value: unknown): string {
  const compact = plainJson(value);
  return compact.length > 256 * 1024 || isDeeperThan(value, 16) ? compact : plainJson(value, 2);
}
