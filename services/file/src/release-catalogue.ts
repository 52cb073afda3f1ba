import { randomUUID } from "node:crypto";
import { Readable } from "node:stream";
import { formatBytes } from "@muster/base";
import { invalid, limits, MusterError } from "@muster/protocol";
import { readArchive } from "@muster/release";
import { sha256Of } from "@muster/transfer";
import type { ContentStore } from "./contents.ts";
import type { FileStore } from "./file-store.ts";
import type { ReleaseStore, StoredRelease } from "./release-store.ts";

/** Makes releases of archives. What it records of one comes from the archive, and never from a caller. */
export class ReleaseCatalogue {
  readonly #releases: ReleaseStore;
  readonly #files: FileStore;
  readonly #contents: ContentStore;

  constructor(releases: ReleaseStore, files: FileStore, contents: ContentStore) {
    this.#releases = releases;
    this.#files = files;
    this.#contents = contents;
  }

  list(): Promise<StoredRelease[]> {
    return this.#releases.list();
  }

  async store(sha256: string, data: AsyncIterable<Buffer>): Promise<void> {
    await this.#files.keep([sha256]);
    await this.#contents.put(sha256, randomUUID(), data);
  }

  /** `build` is given for an archive that the mesh packed. */
  async add(sha256: string, build?: string): Promise<StoredRelease> {
    // Reading the archive takes a while, in which nothing else would keep it from the sweep.
    const holdId = `adding-${sha256}`;
    await this.#files.hold(holdId, [sha256]);
    try {
      const size = await this.#contents.sizeOf(sha256);
      if (size === undefined) throw new MusterError("FAILED_PRECONDITION", `${sha256} has not been uploaded`);
      if (size > limits.releaseBytes)
        throw invalid(`the archive is over the limit of ${formatBytes(limits.releaseBytes)}`);
      const { manifest, installer, unpackedBytes: unpackedSize } = await readArchive(this.#contents.read(sha256, 0, 0));
      const installerSha256 = sha256Of(installer);
      await this.#files.hold(holdId, [installerSha256]);
      await this.store(installerSha256, Readable.from([installer]));
      const { format: _, ...described } = manifest;
      return await this.#releases.put({ ...described, sha256, size, unpackedSize, installerSha256, build });
    } finally {
      await this.#files.release(holdId);
    }
  }

  /** A damaged content is dropped when it is read, and a backup may have lacked one. */
  async isWhole({ sha256, installerSha256 }: StoredRelease): Promise<boolean> {
    return !(await Promise.all([sha256, installerSha256].map((hash) => this.#contents.sizeOf(hash)))).includes(
      undefined,
    );
  }
}
