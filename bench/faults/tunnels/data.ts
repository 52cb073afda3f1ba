import { createHash } from "node:crypto";

/** Bytes of any value, or whole lines of UTF-8, which a recording can hold. */
export type Pool = "binary" | "text";

export const poolBytes = { binary: 16 * 2 ** 20, text: 2 * 2 ** 20 };
/** A slice of text is a number of these, so it has whole characters. */
export const lineBytes = 64;

/** What one direction of a tunnel carries, and how it is written and read. */
export interface Flow {
  readonly pool: Pool;
  readonly offset: number;
  readonly bytes: number;
  /** The writer pauses after each piece. A piece may end inside a character. */
  readonly pieceBytes: number;
  readonly pauseMs: number;
  /** The reader stops for `stallMs` once it has had this much. */
  readonly stallAtBytes: number;
  readonly stallMs: number;
}

/** How what arrived compares with what was to be sent. */
export interface Arrival {
  readonly plannedBytes: number;
  readonly bytes: number;
  /** The offset of the first byte that differs, or that is one too many. */
  readonly wrongAt?: number | undefined;
}

/** The data that a seed decides. Each flow is a slice of it, so a byte that is lost, repeated or misplaced shows. */
export class SeededData {
  readonly pools: Readonly<Record<Pool, Buffer>>;

  constructor(seed: number) {
    const binary = createHash("shake256", { outputLength: poolBytes.binary }).update(String(seed)).digest();
    const lines = Array.from({ length: poolBytes.text / lineBytes }, (_, i) => {
      const noise = binary.subarray(i * 18, (i + 1) * 18);
      return `${noise.toString("hex")} café ✓ 世界 🙂🙃\r\n`;
    });
    this.pools = { binary, text: Buffer.from(lines.join("")) };
  }

  of({ pool, offset, bytes }: Flow): Buffer {
    return this.pools[pool].subarray(offset, offset + bytes);
  }
}

export function compare(planned: Buffer, arrived: Buffer): Arrival {
  const isPrefix = arrived.equals(planned.subarray(0, arrived.length));
  const wrongAt = isPrefix ? undefined : arrived.findIndex((byte, at) => byte !== planned[at]);
  return { plannedBytes: planned.length, bytes: arrived.length, wrongAt };
}
