import { isUtf8 } from "node:buffer";

// A file's name is any bytes. See FileSystem for how those that are not UTF-8 are spelled.

export function toName(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  let name = "";
  for (let at = 0; at < bytes.length; ) {
    const length = [1, 2, 3, 4].find((n) => isUtf8(bytes.subarray(at, at + n)));
    name += length ? bytes.toString("utf8", at, at + length) : String.fromCharCode(0xdc00 + bytes.readUInt8(at));
    at += length ?? 1;
  }
  return name;
}

export function toBytes(name: string): Buffer {
  if (name.isWellFormed()) return Buffer.from(name);
  // Only bytes from 0x80 up are ever escaped, so no spelling can hide a "/" or a ".".
  const bytesOf = (character: string): Buffer =>
    /^[\udc80-\udcff]$/u.test(character) ? Buffer.of(character.charCodeAt(0) - 0xdc00) : Buffer.from(character);
  return Buffer.concat([...name].map(bytesOf));
}
