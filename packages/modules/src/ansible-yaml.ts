import { isNode, type Node, parse, parseDocument, visit, YAMLParseError } from "yaml";

const lenientOptions = {
  schema: "failsafe",
  merge: true,
  uniqueKeys: false,
  maxAliasCount: 1000,
  logLevel: "error",
} as const;
const maxJoinedLines = 100;

/**
 * Parses YAML as leniently as Ansible does, and leaves every scalar a string. Ansible lets quoted text or a collection
 * in brackets continue on a line that is not indented. YAML forbids that, so such a line is joined to the one before.
 */
// biome-ignore lint/suspicious/noExplicitAny: the caller knows the shape
export function parseYaml(source: string): any {
  for (let text = source, joined = 0; ; joined++) {
    try {
      return parse(text, lenientOptions);
    } catch (error) {
      if (joined === maxJoinedLines || !(error instanceof YAMLParseError) || !isUnclosedValue(text, error)) throw error;
      text = `${text.slice(0, error.pos[0]).trimEnd()} ${text.slice(error.pos[0]).trimStart()}`;
    }
  }
}

/** Other mistakes have the same codes, so this also looks for a value that ends at the error without being closed. */
function isUnclosedValue(text: string, { code, pos: [offset] }: YAMLParseError): boolean {
  const isUnclosed = code === "MISSING_CHAR" ? lacksClosingQuote : code === "BAD_INDENT" && lacksClosingBracket;
  if (!isUnclosed) return false;
  let found = false;
  visit(parseDocument(text, { ...lenientOptions, keepSourceTokens: true }), (_key, node) => {
    found ||= isNode(node) && node.range?.[1] === offset && isUnclosed(node);
  });
  return found;
}

function lacksClosingQuote({ srcToken: token }: Node): boolean {
  if (token?.type !== "single-quoted-scalar" && token?.type !== "double-quoted-scalar") return false;
  return token.source.length === 1 || token.source.at(-1) !== token.source[0];
}

function lacksClosingBracket({ srcToken: token }: Node): boolean {
  return token?.type === "flow-collection" && token.end[0]?.source !== (token.start.source === "[" ? "]" : "}");
}
