import { isUtf8 } from "node:buffer";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** Decodes as a browser does: UTF-8, or UTF-16 after its BOM. Returns nothing for bytes that are neither. */
export function decodeText(bytes: Buffer): string | undefined {
  const text = legacyHookDecode(bytes);
  return text.includes("\uFFFD") && !isLossless(text, bytes) ? undefined : text;
}

/** The decoder puts U+FFFD in place of invalid bytes, but a valid file may hold that character too. */
function isLossless(text: string, bytes: Buffer): boolean {
  const utf16 = Buffer.from(`\uFEFF${text}`, "utf16le");
  return isUtf8(bytes) || utf16.equals(bytes) || utf16.swap16().equals(bytes);
}

/**
 * Takes away what an editor on Windows adds and no shell can run: a BOM, and the CR of each CRLF.
 * A program, or a script that carries an archive, has NUL bytes and stays as it is.
 */
export function cleanScript(bytes: Buffer): Buffer {
  const decoded = decodeText(bytes);
  // A shell runs any bytes. As Latin-1, each of them stays itself.
  const script = (decoded === undefined ? bytes : Buffer.from(decoded)).toString("latin1");
  if (script.includes("\0")) return bytes;
  const cleaned = script.replace(/^\xef\xbb\xbf/, "").replaceAll("\r\n", "\n");
  // A shell would take all of it for one comment, and succeed.
  if (/^#[^\r\n]*\r[^\n]/.test(cleaned)) throw new Error("its lines end with CR alone; save it with LF or CRLF");
  return Buffer.from(cleaned, "latin1");
}
