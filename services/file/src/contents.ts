/** Where contents are kept, by SHA-256. A content never changes once it is there. */
export interface Contents {
  has(sha256: string): Promise<boolean>;
  /** Stores a content durably, or nothing at all if `data` throws. */
  put(sha256: string, data: AsyncIterable<Buffer>): Promise<void>;
  /** Throws NOT_FOUND if it is not there. */
  read(sha256: string, offset: number): AsyncIterable<Buffer>;
}
