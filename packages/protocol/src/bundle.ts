// A bundle is some files in one content: a line of JSON, {"format": 1, "files": [[PATH, SIZE]...]},
// and then the files' bytes in that order. Equal files always make equal bytes, and so one hash.
import { checkFormat } from "./format.ts";

const bundleFormat = 1;

export type Files = ReadonlyMap<string, Buffer>;

export function encodeBundle(files: Files): Buffer {
  const sorted = [...files].sort(([a], [b]) => (a < b ? -1 : 1));
  const index = { format: bundleFormat, files: sorted.map(([path, bytes]) => [path, bytes.length]) };
  return Buffer.concat([Buffer.from(`${JSON.stringify(index)}\n`), ...sorted.map(([, bytes]) => bytes)]);
}

export function decodeBundle(bundle: Buffer): Files {
  let at = bundle.indexOf("\n") + 1;
  const index: { format: number; files: [string, number][] } = JSON.parse(bundle.toString("utf8", 0, at));
  checkFormat("a module's bundle", index.format, bundleFormat);
  const files = new Map<string, Buffer>();
  for (const [path, size] of index.files) {
    files.set(path, bundle.subarray(at, at + size));
    at += size;
  }
  return files;
}
