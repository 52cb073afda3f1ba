/** A word, a string or a sign of Python source. Comments and white space make no token. */
export interface Token {
  readonly kind: "word" | "string" | "sign";
  /** For a string: what is between its quotes, with escapes left as they are. */
  readonly text: string;
  /** The index of the bracket that the token lies in, or -1. A bracket does not lie in itself. */
  readonly within: number;
}

const long = (mark: string): string =>
  String.raw`${mark}{3}([^${mark}\\]*(?:(?:\\[^]|${mark}(?!${mark}{2}))[^${mark}\\]*)*)${mark}{3}`;
const short = (mark: string): string => String.raw`${mark}([^${mark}\\\n]*(?:\\[^][^${mark}\\\n]*)*)${mark}`;
const strings = [long('"'), long("'"), short('"'), short("'")].join("|");
const tokenPattern = new RegExp(String.raw`#.*|[bfruBFRU]{0,2}(?:${strings})|(\w+)|([=!<>]=|[^\s\\])`, "g");

/**
 * Splits Python into tokens. It is enough to find dictionaries in, and it never fails. A real parser takes minutes over
 * the 100 MB of a full Ansible.
 */
export function tokensOf(python: string): Token[] {
  const tokens: Token[] = [];
  const open: number[] = [];
  for (const [, a, b, c, d, word, sign] of python.matchAll(tokenPattern)) {
    const text = word ?? sign ?? a ?? b ?? c ?? d;
    if (text === undefined) continue;
    if (sign === ")" || sign === "]" || sign === "}") open.pop();
    tokens.push({ kind: word ? "word" : sign ? "sign" : "string", text, within: open.at(-1) ?? -1 });
    if (sign === "(" || sign === "[" || sign === "{") open.push(tokens.length - 1);
  }
  return tokens;
}
