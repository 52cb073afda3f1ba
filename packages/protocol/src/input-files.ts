import { readFileSync } from "node:fs";
import { decodeText, describeError, isJsonObject, type JsonObject } from "@muster/base";
import { visit } from "jsonc-parser";
import { hasCode, invalid, MusterError } from "./error.ts";

/** Reads a file that a person may have saved on any system: UTF-8 or UTF-16, with a BOM or CRLF. */
export function readTextFile(path: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (cause) {
    const code = hasCode(cause, "ENOENT") ? "NOT_FOUND" : "INVALID_ARGUMENT";
    throw new MusterError(code, `cannot read ${path}: ${describeError(cause)}`, { cause });
  }
  const text = decodeText(bytes);
  if (text === undefined) throw invalid(`cannot read ${path}: it is not UTF-8 text; save it as UTF-8`);
  return text.replace(/\r\n?/g, "\n");
}

export function readJsonFile(path: string): JsonObject {
  const text = readTextFile(path);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    // JSON.parse's own message may quote the file, which may hold a secret.
    const problem = "it is not valid JSON, which has no comments, trailing commas or bare words";
    throw invalid(`cannot read ${path}, line ${lineOfFirstError(text)}: ${problem}`);
  }
  if (!isJsonObject(value)) throw invalid(`cannot read ${path}: it must hold a JSON object`);
  return value;
}

function lineOfFirstError(json: string): number {
  const lines: number[] = [];
  try {
    visit(json.trimEnd(), { onError: (_code, _offset, _length, line) => lines.push(line) }, { disallowComments: true });
  } catch {
    // The parser recurses, so thousands of open brackets overflow its stack.
  }
  return (lines[0] ?? 0) + 1;
}
