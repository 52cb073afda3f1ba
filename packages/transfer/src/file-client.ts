import { widenHeapFor } from "@muster/base";
import {
  type Delivery,
  type FindMissingResponse,
  hasCode,
  MusterError,
  type UploadRequestInit,
} from "@muster/protocol";
import type { Stub } from "@muster/transport";
import { slice } from "./chunks.ts";
import { compress, decompress } from "./compression.ts";
import type { Chunks } from "./file-system.ts";
import { Retries, type RetryLimits } from "./retries.ts";

/** A call that carries no more than this is short: it holds up nothing that shares its connection. */
export const shortCallBytes = 64 * 1024;

/** More than a pack or a usual manifest. A tree's many small objects are better collected by V8's own rule. */
const bulkBytes = 8 * 1024 * 1024;

export interface FileClientOptions extends RetryLimits {
  /** For an agent that fetches. */
  readonly grantId?: string | undefined;
  /** For an agent that uploads, or an operator that fetches. */
  readonly delivery?: Delivery | undefined;
  /** For an operator that fetches: see FetchRequest.accept_offered. */
  readonly acceptOffered?: boolean | undefined;
  readonly signal: AbortSignal;
  /** The service over a connection that is open anyway, if there is one now. Short calls take it. */
  readonly connected?: () => Stub<"FileService"> | undefined;
}

export interface Content {
  readonly sha256: string;
  readonly size: number;
  /** For a content that is read from a file, which may change meanwhile. */
  readonly path?: string;
  /** Called again to resume. Any bytes past `size` are ignored. */
  read(): Chunks;
  /** Told how many of the bytes have been sent, or did not have to be. */
  onProgress?(bytes: number): void;
}

/** A client of the file service, for one transfer. An interrupted upload or fetch resumes where it stopped. */
export class FileClient {
  /** How many bytes were actually fetched, counted before compression. */
  transferred = 0;
  readonly service: Stub<"FileService">;
  readonly options: FileClientOptions;
  readonly #retries: Retries;

  constructor(service: Stub<"FileService">, options: FileClientOptions) {
    this.service = service;
    this.options = options;
    this.#retries = new Retries(options);
  }

  /** Uploads a few contents at once, except those that the service already has. */
  async upload(...contents: Content[]): Promise<void> {
    for (let furthest = -1; ; ) {
      try {
        const { sha256: missing, received } = await this.findMissing(contents);
        const stored = contents.map(({ sha256, size }) => (missing.includes(sha256) ? (received[sha256] ?? 0) : size));
        const storedBytes = stored.reduce((sum, bytes) => sum + bytes, 0);
        if (storedBytes > furthest) this.#retries.recordProgress();
        furthest = Math.max(furthest, storedBytes);
        await Promise.all(
          contents.map(async (content) => {
            if (missing.includes(content.sha256)) await this.#uploadFrom(received[content.sha256] ?? 0, content);
            content.onProgress?.(content.size);
          }),
        );
        return;
      } catch (error) {
        await this.#retries.waitAfter(error, this.options.signal);
      }
    }
  }

  /** Makes one attempt. */
  findMissing(contents: readonly Content[]): Promise<FindMissingResponse> {
    const { delivery, signal } = this.options;
    const sizes = Object.fromEntries(contents.map(({ sha256, size }) => [sha256, size]));
    return this.#serviceFor(0).FindMissing({ sha256: Object.keys(sizes), sizes, delivery }, { signal });
  }

  /** Streams a content, or `length` bytes of it. The caller checks the hash. */
  async *fetch(sha256: string, start = 0, length = Number.POSITIVE_INFINITY): AsyncGenerator<Buffer> {
    const { grantId, delivery, acceptOffered, signal } = this.options;
    for (let done = 0; done < length; ) {
      const range = { offset: start + done, length: Number.isFinite(length) ? length - done : 0 };
      const request = { grantId, delivery, sha256, ...range, acceptDeflated: true, acceptLarge: true, acceptOffered };
      try {
        for await (const piece of this.#serviceFor(length).Fetch(request, { signal })) {
          const data = await decompress(piece);
          if (done > bulkBytes) widenHeapFor(data);
          this.#retries.recordProgress();
          done += data.length;
          // The pieces of an offer come from a member, which may be hostile.
          if (done > length) throw new MusterError("DATA_LOSS", "more arrived than was asked for");
          this.transferred += data.length;
          yield data;
        }
        return;
      } catch (error) {
        await this.#retries.waitAfter(error, signal);
      }
    }
  }

  async #uploadFrom(offset: number, content: Content): Promise<void> {
    const { sha256, size, path } = content;
    const { delivery, signal } = this.options;
    async function* messages(): AsyncGenerator<UploadRequestInit> {
      yield { sha256, offset, delivery };
      yield* compress(readRange(content, offset, size));
    }
    try {
      await this.#serviceFor(size).Upload(messages(), { signal });
    } catch (error) {
      if (path === undefined || !hasCode(error, "DATA_LOSS")) throw error;
      throw new MusterError("ABORTED", `${path} changed while it was being sent`);
    }
  }

  #serviceFor(bytes: number): Stub<"FileService"> {
    return (bytes <= shortCallBytes ? this.options.connected?.() : undefined) ?? this.service;
  }
}

/** The bytes from `start` up to `end`, in pieces that fit a message. It reports their progress. */
export async function* readRange(
  content: Content,
  start: number,
  end: number,
  pieceBytes?: number,
): AsyncGenerator<Buffer> {
  let position = start;
  for await (const chunk of slice(content.read(), start, end, pieceBytes)) {
    if (position - start > bulkBytes) widenHeapFor(chunk);
    yield chunk;
    position += chunk.length;
    content.onProgress?.(position);
  }
}
