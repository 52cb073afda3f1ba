import { Backoff } from "@muster/base";
import { type Delivery, hasCode, type UploadRequestInit } from "@muster/protocol";
import type { Stub } from "@muster/transport";
import { slice } from "./chunks.ts";
import { compress, decompress } from "./compression.ts";
import type { Chunks } from "./file-system.ts";

export interface FileClientOptions {
  /** For an agent that fetches. */
  readonly grantId?: string | undefined;
  /** For an agent that uploads, or an operator that fetches. */
  readonly delivery?: Delivery | undefined;
  readonly signal: AbortSignal;
  /**
   * How long to keep retrying while the mesh cannot be reached: `retryMs` until it first answers, `resumeMs` after
   * that.
   */
  readonly retryMs: number;
  readonly resumeMs: number;
}

export interface Content {
  readonly sha256: string;
  readonly size: number;
  /** Called again to resume an upload. Any bytes past `size` are ignored. */
  read(): Chunks;
}

/** A client of the file service, for one transfer. An interrupted upload or fetch resumes where it stopped. */
export class FileClient {
  /** How many bytes were actually sent or fetched, counted before compression. */
  transferred = 0;
  readonly #service: Stub<"FileService">;
  readonly #options: FileClientOptions;
  readonly #backoff = new Backoff(100, 2000);
  #hasAnswered = false;
  #failingSince: number | undefined;

  constructor(service: Stub<"FileService">, options: FileClientOptions) {
    this.#service = service;
    this.#options = options;
  }

  /** Uploads a content, unless the service already has it. `onProgress` is told how many bytes the service has. */
  async upload({ sha256, size, read }: Content, onProgress?: (bytes: number) => void): Promise<void> {
    const { delivery, signal } = this.#options;
    for (let furthest = -1; ; ) {
      try {
        const missing = await this.#service.FindMissing(
          { sha256: [sha256], sizes: { [sha256]: size }, delivery },
          { signal },
        );
        const offset = missing.received[sha256] ?? 0;
        if (offset > furthest) this.#recordProgress();
        furthest = Math.max(furthest, offset);
        const counted = this.#count(slice(read(), offset, size), (bytes) => onProgress?.(offset + bytes));
        async function* messages(): AsyncGenerator<UploadRequestInit> {
          yield { sha256, offset, delivery };
          yield* compress(counted);
        }
        if (missing.sha256.length > 0) await this.#service.Upload(messages(), { signal });
        return onProgress?.(size);
      } catch (error) {
        await this.#waitToRetry(error);
      }
    }
  }

  /** Streams a content, or `length` bytes of it. The caller checks the hash. */
  async *fetch(sha256: string, start = 0, length = Number.POSITIVE_INFINITY): AsyncGenerator<Buffer> {
    const { grantId, delivery, signal } = this.#options;
    for (let done = 0; done < length; ) {
      const range = { offset: start + done, length: Number.isFinite(length) ? length - done : 0 };
      try {
        for await (const piece of this.#service.Fetch(
          { grantId, delivery, sha256, ...range, acceptDeflated: true },
          { signal },
        )) {
          const data = await decompress(piece);
          this.#recordProgress();
          done += data.length;
          this.transferred += data.length;
          yield data;
        }
        return;
      } catch (error) {
        await this.#waitToRetry(error);
      }
    }
  }

  async *#count(chunks: Chunks, onProgress: (bytes: number) => void): AsyncGenerator<Buffer> {
    let bytes = 0;
    for await (const chunk of chunks) {
      yield chunk;
      bytes += chunk.length;
      this.transferred += chunk.length;
      onProgress(bytes);
    }
  }

  #recordProgress(): void {
    this.#hasAnswered = true;
    this.#failingSince = undefined;
    this.#backoff.reset();
  }

  async #waitToRetry(error: unknown): Promise<void> {
    const { retryMs, resumeMs, signal } = this.#options;
    this.#failingSince ??= performance.now();
    const overdue = performance.now() - this.#failingSince >= (this.#hasAnswered ? resumeMs : retryMs);
    if (!hasCode(error, "UNAVAILABLE") || overdue) throw error;
    await this.#backoff.wait(signal);
  }
}
