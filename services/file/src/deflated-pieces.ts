import { deflatePiece, type Piece, sha256Of } from "@muster/transfer";
import { LRUCache } from "lru-cache";

const maxBytes = 32 * 1024 * 1024;

/**
 * Remembers what recent pieces deflate to, by their hash, since deflating one costs thirty times as much as hashing it.
 * So a piece that its uploader has deflated is not deflated again for each member.
 */
export class DeflatedPieces {
  readonly #cache = new LRUCache<string, Buffer>({
    max: 4096,
    maxSize: maxBytes,
    sizeCalculation: ({ length }) => length,
  });

  /** `data` is what the piece has been inflated to. */
  note(piece: Piece, data: Buffer): void {
    // The copy lets go of the larger buffer that the piece lies in.
    if (piece.deflated && piece.data.length < data.length) this.#cache.set(sha256Of(data), Buffer.from(piece.data));
  }

  readonly deflate = async (data: Buffer): Promise<Buffer> => {
    const known = this.#cache.get(sha256Of(data));
    if (known) return known;
    const deflated = await deflatePiece(data);
    this.note({ data: deflated, deflated: true }, data);
    return deflated;
  };
}
