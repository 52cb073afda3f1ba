import { isUtf8 } from "node:buffer";
import { excerpt, formatBytes } from "@muster/base";
import { limits } from "@muster/protocol";
import { gather, verified } from "./chunks.ts";
import type { FileClient } from "./file-client.ts";
import type { FileInfo, FileSystem } from "./file-system.ts";
import { type Location, pathOf } from "./location.ts";
import type { FileEntry } from "./manifest.ts";

/** In the forms that Ansible's modules use: both sides of a file, or a sentence in their place. */
export type FileDiff =
  { before_header: string; before: string; after_header: string; after: string } | { prepared: string };

export interface StaleFile {
  readonly entry: FileEntry;
  /** What is in its place, if anything. */
  readonly old: FileInfo | undefined;
}

/** The diffs of the files that are to be written, as far as they fit in a run's value. */
export async function diffsOf(
  stale: readonly StaleFile[],
  locate: (entry: FileEntry) => { readonly location: Location; readonly shown: string },
  target: FileSystem,
  fileClient: FileClient,
): Promise<FileDiff[]> {
  async function diffOf({ entry, old }: StaleFile): Promise<FileDiff> {
    const { location, shown } = locate(entry);
    const header = excerpt(shown, 500);
    const none = (reason: string): FileDiff => ({ prepared: `no diff for ${header}: ${reason}` });
    const tooLarge = none(`it is over ${formatBytes(limits.diffFileBytes)}`);
    if (entry.size > limits.diffFileBytes) return tooLarge;
    const before = await gather(old?.type === "file" ? target.read(location) : [], limits.diffFileBytes).catch(
      () => null,
    );
    if (before === null) return none(`${excerpt(pathOf(location), 500)} cannot be read`);
    const { pack, sha256, offset = 0, size } = entry;
    const after = before && (await gather(verified(fileClient.fetch(pack ?? sha256, offset, size), sha256), size));
    if (before === undefined || after === undefined) return tooLarge;
    if ([before, after].some((side) => side.includes(0) || !isUtf8(side))) return none("it is not text");
    return {
      before_header: old ? header : "/dev/null",
      before: String(before),
      after_header: header,
      after: String(after),
    };
  }

  const diffs: FileDiff[] = [];
  let bytes = 0;
  for (const file of stale.slice(0, limits.diffFiles)) {
    const diff = await diffOf(file);
    bytes += Buffer.byteLength(JSON.stringify(diff));
    if (bytes > limits.diffBytes) break;
    diffs.push(diff);
  }
  const left = stale.length - diffs.length;
  return left > 0 ? [...diffs, { prepared: `no diff for ${left} more: the diffs have reached their limit` }] : diffs;
}
