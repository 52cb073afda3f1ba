import { parse, YAMLParseError } from "yaml";

const leniently = {
  schema: "failsafe",
  merge: true,
  uniqueKeys: false,
  maxAliasCount: 1000,
  logLevel: "error",
} as const;
const mostMends = 100;

/** Every scalar stays the text that it is, and what Ansible's parser lets pass passes. */
// biome-ignore lint/suspicious/noExplicitAny: the caller knows the shape
export function parseYaml(text: string): any {
  for (let mended = text, mends = 0; ; mends++) {
    try {
      return parse(mended, leniently);
    } catch (error) {
      if (mends === mostMends || !isBreakInValue(error)) throw error;
      mended = `${mended.slice(0, error.pos[0]).trimEnd()} ${mended.slice(error.pos[0]).trimStart()}`;
    }
  }
}

/** For Ansible, quoted text and a list in brackets may go on in a line that is not indented. YAML forbids that. */
function isBreakInValue(error: unknown): error is YAMLParseError {
  return (
    error instanceof YAMLParseError && /^(Missing closing .quote|Flow \w+ in block collection)/.test(error.message)
  );
}
