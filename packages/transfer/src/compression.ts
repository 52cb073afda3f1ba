import { promisify } from "node:util";
import { deflateRaw, inflateRaw } from "node:zlib";
import { invalid, limits } from "@muster/protocol";
import type { Chunks } from "./file-system.ts";

/** Part of a content, as it travels. */
export interface Piece {
  readonly data: Buffer;
  readonly deflated: boolean;
}

const [deflate, inflate] = [promisify(deflateRaw), promisify(inflateRaw)];
const options = { level: 1, chunkSize: limits.chunkBytes };

/** Deflates the pieces that shrink by a fifth. After one that does not, it tries less and less often. */
export async function* compress(chunks: Chunks): AsyncGenerator<Piece> {
  let [skip, nextSkip] = [0, 1];
  for await (const data of chunks) {
    const packed = data.length >= 1024 && skip-- <= 0 ? await deflate(data, options) : undefined;
    const pays = packed !== undefined && packed.length < 0.8 * data.length;
    if (packed) [skip, nextSkip] = pays ? [0, 1] : [nextSkip, Math.min(2 * nextSkip, 128)];
    yield pays ? { data: packed, deflated: true } : { data, deflated: false };
  }
}

export async function decompress({ data, deflated }: Piece): Promise<Buffer> {
  if (!deflated) return data;
  return inflate(data, { ...options, maxOutputLength: limits.chunkBytes }).catch(() => {
    throw invalid("a piece is not raw DEFLATE of at most 256 KiB");
  });
}
