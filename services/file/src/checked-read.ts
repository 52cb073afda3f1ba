import { createHash } from "node:crypto";
import { widenHeapFor } from "@muster/base";
import { hasCode, MusterError } from "@muster/protocol";
import type { Logger } from "@muster/runtime";
import { sha256OfChunks } from "@muster/transfer";
import type { ContentStore } from "./contents.ts";

/** How far a read may go beyond each end of a range, to hash the whole content. A pack of small files is smaller. */
const marginBytes = 8 * 1024 * 1024;

/**
 * Reads a range of a content, and checks the content on the way, unless the range is a small part of a large one.
 * A damaged content is deleted, so that its next upload is not skipped. Only this check decides that, never a caller.
 */
export async function* checkedRead(
  store: ContentStore,
  { sha256, offset, length }: { readonly sha256: string; readonly offset: number; readonly length: number },
  log: Logger,
  pieceBytes?: number,
): AsyncGenerator<Buffer> {
  if (offset > marginBytes) return yield* store.read(sha256, offset, length, pieceBytes);
  const end = length > 0 ? offset + length : Number.POSITIVE_INFINITY;
  const hash = createHash("sha256");
  let position = 0;
  for await (const chunk of store.read(sha256, 0, 0, pieceBytes)) {
    widenHeapFor(chunk);
    hash.update(chunk);
    const wanted = chunk.subarray(Math.max(0, offset - position), Math.max(0, end - position));
    if (wanted.length > 0) yield wanted;
    position += chunk.length;
    if (position > end + marginBytes) return;
  }
  if (hash.digest("hex") === sha256) return;
  if (await dropIfDamaged(store, sha256)) log.error({ sha256, size: position }, "dropped a content that was damaged");
  throw new MusterError(
    "DATA_LOSS",
    "the file service's copy was damaged, and has been dropped: send the file, or add the module, again",
  );
}

/** Hashes the content again first, since a good copy may have replaced the one that was being read. */
async function dropIfDamaged(store: ContentStore, sha256: string): Promise<boolean> {
  try {
    if ((await sha256OfChunks(store.read(sha256, 0, 0))) === sha256) return false;
  } catch (error) {
    if (hasCode(error, "NOT_FOUND")) return false;
    throw error;
  }
  await store.remove(sha256);
  return true;
}
