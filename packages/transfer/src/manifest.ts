import { formatBytes, isJsonObject, type Json } from "@muster/base";
import { invalid, isSha256, limits } from "@muster/protocol";
import { toBytes, toName } from "./names.ts";

// A manifest is a content that describes a file or a folder: { "format": 1, "entries": [...] }.

const format = 1;
const MiB = 1024 * 1024;

/** A file up to this size is sent in a pack, one content that holds many files, so that it costs no call of its own. */
export const smallFileBytes = MiB;
/** A pack is closed once it has this many bytes. */
export const packBytes = 4 * MiB;
export const maxManifestBytes = 48 * MiB;

interface Common {
  /** Relative to the top folder, whose own path is "". A folder comes before the entries in it. */
  readonly path: string;
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
}

export interface FileEntry extends Common {
  readonly type: "file";
  readonly size: number;
  readonly sha256: string;
  /** Set if the source has holes, which the copy then gets too. */
  readonly sparse?: boolean;
  /** The pack that holds the file, and the file's offset there. Without these, the file is a content of its own. */
  pack?: string;
  offset?: number;
}

export type Entry =
  | FileEntry
  | (Common & { readonly type: "directory" })
  | (Common & { readonly type: "symlink"; readonly target: string });

export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

export function encodeManifest(entries: readonly Entry[]): Buffer {
  const bytes = Buffer.from(JSON.stringify({ format, entries }));
  if (bytes.length > maxManifestBytes)
    throw invalid(`the list of files is over the limit of ${formatBytes(maxManifestBytes)}`);
  return bytes;
}

/**
 * Reads a manifest that a hostile member may have written. In a manifest that passes, every entry is in a folder that
 * the manifest itself describes, and has a plain name that no other entry has.
 */
export function decodeManifest(bytes: Buffer): Entry[] {
  let manifest: Json = null;
  try {
    manifest = JSON.parse(bytes.toString());
  } catch {}
  const entries = isJsonObject(manifest) && manifest.format === format ? manifest.entries : undefined;
  if (!Array.isArray(entries) || entries.length === 0)
    throw invalid("the list of files is not one that this release can read");
  if (entries.length > limits.treeEntries) throw tooManyEntries();

  const types = new Map<string, Entry["type"]>();
  let total = 0;
  return entries.map((entry: unknown, i) => {
    if (!isEntry(entry)) throw invalid(`entry ${i + 1} in the list of files is malformed`);
    const { path, type } = entry;
    const isPlainPath =
      path.split("/").every((name) => !["", ".", ".."].includes(name)) && toName(toBytes(path)) === path;
    const isInKnownFolder =
      i === 0
        ? path === "" && type !== "symlink"
        : isPlainPath && !types.has(path) && types.get(parentOf(path)) === "directory";
    if (!isInKnownFolder) throw invalid(`entry ${i + 1} in the list of files does not lie in one of its folders`);
    types.set(path, type);
    total += type === "file" ? entry.size : 0;
    if (total > limits.fileBytes) throw tooManyBytes();
    return entry;
  });
}

export function tooManyEntries(): Error {
  return invalid(`there are more files and folders than the limit of ${limits.treeEntries}`);
}

export function tooManyBytes(): Error {
  return invalid(`the files are over the limit of ${formatBytes(limits.fileBytes)} in all`);
}

function isEntry(entry: unknown): entry is Entry {
  const upTo = (value: unknown, max: number): boolean =>
    Number.isInteger(value) && Number(value) >= 0 && Number(value) <= max;
  const isPath = (value: unknown): boolean =>
    typeof value === "string" && value.length <= 4096 && !value.includes("\0");
  if (!isJsonObject(entry)) return false;
  const { type, path, mode, uid, gid, target, size, sha256, pack, offset } = entry;
  if (!isPath(path) || !upTo(mode, 0o7777) || !upTo(uid, 2 ** 32 - 2) || !upTo(gid, 2 ** 32 - 2)) return false;
  if (type !== "file") return type === "directory" || (type === "symlink" && isPath(target));
  if (pack === undefined) return isSha256(sha256) && upTo(size, limits.fileBytes);
  return isSha256(sha256) && isSha256(pack) && upTo(size, smallFileBytes) && upTo(offset, packBytes);
}
