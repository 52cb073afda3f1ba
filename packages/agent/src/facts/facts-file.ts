import type { JsonObject } from "@muster/base";
import { readJsonFile, readTextFile } from "@muster/protocol";

/** Reads a file of facts: as JSON if its name ends in .json, else as YAML. An empty file has no facts. */
export async function readFactsFile(path: string): Promise<JsonObject> {
  const text = readTextFile(path);
  if (text.trim() === "") return {};
  if (/\.json$/i.test(path)) return readJsonFile(path);

  // Imported on demand: most agents have no facts file, and need not hold the YAML parser in memory.
  return (await import("./yaml-facts.ts")).parseYamlFacts(text, path);
}
