import { open, rm } from "node:fs/promises";
import type { Readable } from "node:stream";
import {
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  PutObjectCommand,
  paginateListObjectsV2,
  S3Client,
} from "@aws-sdk/client-s3";
import { Upload } from "@aws-sdk/lib-storage";
import { messageOf, quote } from "@muster/base";
import { checkFormat, hasCode, invalid, limits, MusterError } from "@muster/protocol";
import { serviceDirFormat } from "@muster/runtime";
import { slice } from "@muster/transfer";
import type { ContentStore, Contents } from "./contents.ts";
import type { FolderContents, FolderStore } from "./folder-contents.ts";

/** S3 takes 10,000 parts, so this is enough for the largest content. */
const partBytes = 8 * 1024 * 1024;

/**
 * A download holds its socket for as long as its member takes, and the SDK counts a wait for a socket as a failure
 * to connect. So there is no limit here: each socket serves a call that already holds a stream of its own.
 */
const pool = { maxSockets: Number.POSITIVE_INFINITY, maxFreeSockets: 64 };

/**
 * Contents in a bucket, under the names that they would have in a folder. An upload goes to the
 * replica's own folder first, where it can be resumed, and to S3 once its hash has been checked.
 */
export class S3Contents implements Contents {
  readonly shared: ContentStore;
  readonly output: ContentStore;
  readonly #client: S3Client;
  readonly #healthClient: S3Client;
  readonly #url: string;
  readonly #bucket: string;
  readonly #prefix: string;
  readonly #spool: FolderContents;

  /** The standard AWS_* variables and files give the credentials, the region and any other endpoint. */
  constructor(url: string, spool: FolderContents) {
    const [, bucket, prefix] = /^s3:\/\/([\w.-]+)(?:\/(.*?)\/*)?$/.exec(url) ?? [];
    if (bucket === undefined) throw invalid(`${quote(url)} is not s3://BUCKET or s3://BUCKET/PREFIX`);
    const isElsewhere = Boolean(process.env.AWS_ENDPOINT_URL || process.env.AWS_ENDPOINT_URL_S3);
    // The SDK is bundled, so its warning about the Node that its later releases will need is nothing that a user can
    // act on.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
    const connect = (): S3Client =>
      new S3Client({
        ...(isElsewhere && { forcePathStyle: true, region: process.env.AWS_REGION || "us-east-1" }),
        requestHandler: { connectionTimeout: 5000, socketTimeout: 60_000, httpAgent: pool, httpsAgent: pool },
        // The SHA-256 is checked, and not every S3 knows the newer checksums.
        requestChecksumCalculation: "WHEN_REQUIRED",
        responseChecksumValidation: "WHEN_REQUIRED",
      });
    [this.#client, this.#healthClient] = [connect(), connect()];
    [this.#url, this.#bucket, this.#prefix, this.#spool] = [url, bucket, prefix ? `${prefix}/` : "", spool];
    this.shared = this.#storeAt("contents", spool.shared);
    this.output = this.#storeAt("output", spool.output);
  }

  /** Writes the format into a bucket that has none, and refuses a bucket with a newer format. */
  async check(): Promise<void> {
    const where = this.#at("format");
    const found = await this.#attempt(async () => {
      const object = await this.#healthClient.send(new GetObjectCommand(where)).catch(unlessAbsent);
      if (!object) await this.#healthClient.send(new PutObjectCommand({ ...where, Body: `${serviceDirFormat}\n` }));
      return object?.Body?.transformToString();
    });
    checkFormat(this.#url, found?.trim() ?? serviceDirFormat, serviceDirFormat);
  }

  delivery(grantId: string, memberId: string): ContentStore {
    return this.#storeAt(`deliveries/${grantId}/${memberId}`, this.#spool.delivery(grantId, memberId));
  }

  async removeDeliveries(grantId: string): Promise<void> {
    await this.#removeFolder(`deliveries/${grantId}`);
    await this.#spool.removeDeliveries(grantId);
  }

  recording(tunnelId: string): ContentStore {
    return this.#storeAt(`recordings/${tunnelId}`, this.#spool.recording(tunnelId));
  }

  async removeRecording(tunnelId: string): Promise<void> {
    await this.#removeFolder(`recordings/${tunnelId}`);
    await this.#spool.removeRecording(tunnelId);
  }

  close(): void {
    this.#client.destroy();
    this.#healthClient.destroy();
  }

  async #removeFolder(folder: string): Promise<void> {
    const { Bucket, Key: Prefix } = this.#at(`${folder}/`);
    await this.#attempt(async () => {
      for await (const { Contents = [] } of paginateListObjectsV2({ client: this.#client }, { Bucket, Prefix })) {
        for (const { Key } of Contents) await this.#client.send(new DeleteObjectCommand({ Bucket, Key }));
      }
    });
  }

  #storeAt(folder: string, spool: FolderStore): ContentStore {
    const at = (sha256: string) => this.#at(nameOf(folder, sha256));
    const sizeOf = async (sha256: string): Promise<number | undefined> =>
      (await this.#attempt(() => this.#client.send(new HeadObjectCommand(at(sha256))).catch(unlessAbsent)))
        ?.ContentLength;
    return {
      sizeOf,
      remove: async (sha256) =>
        void (await this.#attempt(() => this.#client.send(new DeleteObjectCommand(at(sha256))))),
      read: (sha256, offset, length) => this.#read(at(sha256), sha256, offset, length),
      put: async (sha256, uploader, data) => {
        await spool
          .put(sha256, uploader, data)
          .then(() => this.#send(spool.pathOf(sha256), at(sha256)))
          .catch(async (error: unknown) => {
            // Another upload of the same content finished first, and cleared the spool.
            if (!hasCode(error, "ENOENT")) throw error;
            if ((await sizeOf(sha256)) === undefined)
              throw new MusterError("UNAVAILABLE", "the upload met another of the same content");
          });
      },
      fragments: (uploader) => spool.fragments(uploader),
      readFragment: (sha256, uploader, length) => spool.readFragment(sha256, uploader, length),
      dropFragments: (sha256, uploader) => spool.dropFragments(sha256, uploader),
    };
  }

  async #send(path: string, where: { Bucket: string; Key: string }): Promise<void> {
    const file = await open(path);
    try {
      const params = { ...where, Body: file.createReadStream({ autoClose: false }) };
      await this.#attempt(() => new Upload({ client: this.#client, params, partSize: partBytes }).done());
    } finally {
      await file.close();
      await rm(path, { force: true });
    }
  }

  async *#read(
    where: { Bucket: string; Key: string },
    sha256: string,
    offset: number,
    length: number,
  ): AsyncGenerator<Buffer> {
    const Range = offset > 0 || length > 0 ? `bytes=${offset}-${length ? offset + length - 1 : ""}` : undefined;
    try {
      const { Body } = await this.#client.send(new GetObjectCommand({ ...where, Range }));
      yield* slice(Body as Readable, 0, limits.fileBytes);
    } catch (error) {
      // The offset is at the content's very end.
      if (statusOf(error) === 416) return;
      throw statusOf(error) === 404
        ? new MusterError("NOT_FOUND", `the content ${sha256} is not stored`)
        : this.#explain(error);
    }
  }

  #at(name: string): { Bucket: string; Key: string } {
    return { Bucket: this.#bucket, Key: this.#prefix + name };
  }

  #attempt<Result>(work: () => Promise<Result>): Promise<Result> {
    return work().catch((error: unknown) => Promise.reject(this.#explain(error)));
  }

  #explain(cause: unknown): MusterError {
    const reason = messageOf(cause) || (cause as { code?: string }).code;
    return new MusterError("UNAVAILABLE", `the file service cannot use ${this.#url}: ${reason}`, { cause });
  }
}

const nameOf = (folder: string, sha256: string): string => `${folder}/${sha256.slice(0, 2)}/${sha256}`;

function statusOf(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode;
}

function unlessAbsent(error: unknown): undefined {
  if (statusOf(error) !== 404) throw error;
}
