import { createHash } from "node:crypto";
import { limits, MusterError } from "@muster/protocol";
import type { Chunks } from "./file-system.ts";

export function sha256Of(content: Buffer): string {
  return createHash("sha256").update(content).digest("hex");
}

export async function sha256OfChunks(chunks: Chunks): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest("hex");
}

/** Passes data through, and throws at the end if the data does not have this hash. */
export async function* verified(data: Chunks, sha256: string): AsyncGenerator<Buffer> {
  const hash = createHash("sha256");
  for await (const chunk of data) {
    hash.update(chunk);
    yield chunk;
  }
  if (hash.digest("hex") !== sha256)
    throw new MusterError("DATA_LOSS", `what arrived does not have the SHA-256 ${sha256}`);
}

/** See FetchRequest.accept_large. Pieces of this size take a sixth less CPU, but a stalled stream holds 16 of them. */
export const largePieceBytes = 1024 * 1024;

export function pieceBytesFor({ acceptLarge }: { readonly acceptLarge: boolean }): number {
  return acceptLarge ? largePieceBytes : limits.chunkBytes;
}

/** The bytes from `start` up to `end`, in pieces that fit a message. */
export async function* slice(
  data: Chunks,
  start: number,
  end: number,
  pieceBytes = limits.chunkBytes,
): AsyncGenerator<Buffer> {
  let position = 0;
  for await (const chunk of data) {
    const wanted = chunk.subarray(Math.max(0, start - position), end - position);
    for (let at = 0; at < wanted.length; at += pieceBytes) yield wanted.subarray(at, at + pieceBytes);
    position += chunk.length;
    if (position >= end) return;
  }
}

/** Returns all of the data in one buffer, or undefined if there is more than `maxBytes`. */
export async function gather(data: Chunks, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of data) {
    length += chunk.length;
    if (length > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
