import { readFileSync } from "node:fs";
import { hasCode, invalid, MusterError, messageOf, reasonOf } from "./error.ts";
import { isJsonObject, type JsonObject } from "./json.ts";

/** At most `length` characters of `text`, never ending in half of one. */
export function excerpt(text: string, length: number): string {
  return (text.length <= length ? text : `${text.slice(0, length - 1)}…`).toWellFormed();
}

/** Someone's input, made short and unambiguous enough to stand in a message. */
export function quote(text: string): string {
  return JSON.stringify(excerpt(text, 80));
}

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["bytes", "KiB", "MiB", "GiB"][power]}`;
}

/** Which UTF-16 the bytes are in, if they begin with the BOM of one. */
export function utf16EncodingOf(bytes: Buffer): string | undefined {
  return { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)];
}

/** Reads a file that a person may have saved on any system: UTF-8 or UTF-16, with a BOM or CRLF. */
export function readTextFile(path: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (cause) {
    const code = hasCode(cause, "ENOENT") ? "NOT_FOUND" : "INVALID_ARGUMENT";
    throw new MusterError(code, `cannot read ${path}: ${reasonOf(cause)}`, { cause });
  }
  const encoding = utf16EncodingOf(bytes) ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    throw invalid(`cannot read ${path}: it is not ${encoding.toUpperCase()} text; save it as UTF-8`);
  }
}

export function readJsonFile(path: string): JsonObject {
  const text = readTextFile(path);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    // The parser's own message may quote the file, which may hold a secret.
    throw invalid(
      `cannot read ${path}, line ${faultyLineOf(text)}: it is not valid JSON, which has no comments, trailing commas or bare words`,
    );
  }
  if (!isJsonObject(value)) throw invalid(`cannot read ${path}: it must hold a JSON object`);
  return value;
}

/** The parser does not always say where it stopped, so this looks for the shortest beginning that cannot be continued. */
function faultyLineOf(json: string): number {
  const lines = json.trimEnd().split("\n");
  const canGoOn = (count: number): boolean => {
    const beginning = `${lines.slice(0, count).join("\n")}\n`;
    try {
      JSON.parse(beginning);
      return true;
    } catch (error) {
      return new RegExp(`^Unexpected end|at position ${beginning.length}\\b`).test(messageOf(error));
    }
  };
  let [good, bad] = [0, lines.length];
  while (bad - good > 1) {
    const middle = (good + bad) >> 1;
    if (canGoOn(middle)) good = middle;
    else bad = middle;
  }
  return bad;
}

/**
 * Takes away what an editor on Windows adds and no shell can run: a BOM, and the CR of each CRLF.
 * A program, or a script that carries an archive, has NUL bytes and stays as it is.
 */
export function cleanScript(bytes: Buffer): Buffer {
  const encoding = utf16EncodingOf(bytes);
  const plain = encoding ? Buffer.from(new TextDecoder(encoding).decode(bytes)) : bytes;
  if (plain.includes(0)) return bytes;
  // As Latin-1 every byte stays itself, whatever the encoding really is.
  const text = plain
    .toString("latin1")
    .replace(/^\xef\xbb\xbf/, "")
    .replaceAll("\r\n", "\n");
  // A shell would take all of it for one comment, and succeed.
  if (/^#[^\r\n]*\r[^\n]/.test(text)) throw new Error("its lines end with CR alone; save it with LF or CRLF");
  return Buffer.from(text, "latin1");
}
