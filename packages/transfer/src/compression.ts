import { promisify } from "node:util";
import { deflateRaw, inflateRaw } from "node:zlib";
import { invalid, limits } from "@muster/protocol";
import type { Chunks } from "./file-system.ts";

/** A part of a content, as it is sent. */
export interface Piece {
  readonly data: Buffer;
  readonly deflated: boolean;
}

const [deflateRawAsync, inflate] = [promisify(deflateRaw), promisify(inflateRaw)];
const options = { level: 1, chunkSize: limits.chunkBytes };

export function deflatePiece(data: Buffer): Promise<Buffer> {
  return deflateRawAsync(data, options);
}

/**
 * Deflates each piece that shrinks by a fifth. After a piece that does not, it skips more and more data before it tries
 * again, so that incompressible data costs little CPU. A chunk is split only to be deflated.
 */
export async function* compress(chunks: Chunks, deflate = deflatePiece): AsyncGenerator<Piece> {
  let [skipBytes, nextSkip] = [0, 1];
  for await (let rest of chunks) {
    while (rest.length >= 1024 && skipBytes <= 0) {
      const data = rest.subarray(0, limits.chunkBytes);
      const deflated = await deflate(data);
      if (deflated.length < 0.8 * data.length) {
        yield { data: deflated, deflated: true };
        [rest, nextSkip] = [rest.subarray(data.length), 1];
      } else {
        [skipBytes, nextSkip] = [(1 + nextSkip) * data.length, Math.min(2 * nextSkip, 128)];
      }
    }
    if (rest.length > 0) yield { data: rest, deflated: false };
    skipBytes -= rest.length;
  }
}

export async function decompress({ data, deflated }: Piece): Promise<Buffer> {
  if (!deflated) return data;
  return inflate(data, { ...options, maxOutputLength: limits.chunkBytes }).catch(() => {
    throw invalid("a piece is not raw DEFLATE of at most 256 KiB");
  });
}
