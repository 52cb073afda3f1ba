/** Contents by SHA-256. Storing one again puts the new copy in place of the old. */
export interface ContentStore {
  /** Nothing if it is not there. */
  sizeOf(sha256: string): Promise<number | undefined>;
  /** Throws NOT_FOUND if it is not there. A `length` of 0 is all of it. Pieces have at most 256 KiB, or `pieceBytes`. */
  read(sha256: string, offset: number, length: number, pieceBytes?: number): AsyncIterable<Buffer>;
  /** Stores a content durably. If `data` throws it is not stored, and what had arrived is kept as a fragment. */
  put(sha256: string, uploader: string, data: AsyncIterable<Buffer>): Promise<void>;
  remove(sha256: string): Promise<void>;
  /** The sizes of what this uploader's broken uploads left, by hash. */
  fragments(uploader: string): Promise<Map<string, number>>;
  readFragment(sha256: string, uploader: string, length: number): AsyncIterable<Buffer>;
  dropFragments(sha256: string, uploader: string): Promise<void>;
}

/**
 * Where contents are kept: those of operators in one store, jobs' output in another, and each delivery and each
 * recording in its own.
 */
export interface Contents {
  readonly shared: ContentStore;
  readonly output: ContentStore;
  delivery(grantId: string, memberId: string): ContentStore;
  removeDeliveries(grantId: string): Promise<void>;
  recording(tunnelId: string): ContentStore;
  removeRecording(tunnelId: string): Promise<void>;
}
