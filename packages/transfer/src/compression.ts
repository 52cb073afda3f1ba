import { promisify } from "node:util";
import { deflateRaw, inflateRaw } from "node:zlib";
import { invalid, limits } from "@muster/protocol";
import type { Chunks } from "./file-system.ts";

/** A part of a content, as it is sent. */
export interface Piece {
  readonly data: Buffer;
  readonly deflated: boolean;
}

const [deflate, inflate] = [promisify(deflateRaw), promisify(inflateRaw)];
const options = { level: 1, chunkSize: limits.chunkBytes };

/**
 * Deflates each piece that shrinks by a fifth. After a piece that does not, it skips more and more pieces before it
 * tries again, so that incompressible data costs little CPU.
 */
export async function* compress(chunks: Chunks): AsyncGenerator<Piece> {
  let [skip, nextSkip] = [0, 1];
  for await (const data of chunks) {
    const deflatedData = data.length >= 1024 && skip-- <= 0 ? await deflate(data, options) : undefined;
    const shrinks = deflatedData !== undefined && deflatedData.length < 0.8 * data.length;
    if (deflatedData) [skip, nextSkip] = shrinks ? [0, 1] : [nextSkip, Math.min(2 * nextSkip, 128)];
    yield shrinks ? { data: deflatedData, deflated: true } : { data, deflated: false };
  }
}

export async function decompress({ data, deflated }: Piece): Promise<Buffer> {
  if (!deflated) return data;
  return inflate(data, { ...options, maxOutputLength: limits.chunkBytes }).catch(() => {
    throw invalid("a piece is not raw DEFLATE of at most 256 KiB");
  });
}
