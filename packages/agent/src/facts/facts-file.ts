import type { JsonObject } from "@muster/base";
import { readJsonFile, readTextFile } from "@muster/protocol";

/** Reads a file of facts: JSON if its name says so, else YAML. One with nothing in it has no facts. */
export async function readFactsFile(path: string): Promise<JsonObject> {
  const text = readTextFile(path);
  if (text.trim() === "") return {};
  if (/\.json$/i.test(path)) return readJsonFile(path);

  // Most agents have no such file, and need not carry the parser in memory.
  return (await import("./yaml-facts.ts")).parseYamlFacts(text, path);
}
