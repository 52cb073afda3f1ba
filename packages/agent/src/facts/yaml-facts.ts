import { isJsonObject, type JsonObject, messageOf } from "@muster/base";
import { invalid } from "@muster/protocol";
import { parseDocument, visit } from "yaml";

/** `path` is for messages. */
export function parseYamlFacts(text: string, path: string): JsonObject {
  const document = parseDocument(text, { merge: true, stringKeys: true });
  const [error] = document.errors;
  if (error) {
    const reason = error.message.replace(/ at line \d+.*/s, "");
    throw invalid(`cannot read ${path}, line ${error.linePos?.[0].line ?? 1}: ${reason}`);
  }
  // As numbers, the release 8.10 would become 8.1 and the mode 0755 would become 755.
  visit(document, {
    Scalar(_key, node) {
      if (typeof node.value === "number" && String(node.value) !== node.source) node.value = node.source;
    },
  });

  let facts: unknown;
  try {
    facts = document.toJS() ?? {};
  } catch (cause) {
    throw invalid(`cannot read ${path}: ${messageOf(cause)}`);
  }
  if (!isJsonObject(facts)) throw invalid(`cannot read ${path}: it must hold names and values, such as "role: web"`);
  return facts;
}
