import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { formatBytes, messageOf, quote } from "@muster/base";
import { invalid, limits, MusterError } from "@muster/protocol";
import tar from "tar-stream";
import { type Manifest, parseManifest } from "./manifest.ts";

export interface ArchiveSummary {
  readonly manifest: Manifest;
  readonly installer: Buffer;
  /** About what it takes on a disk. */
  readonly unpackedBytes: number;
}

const kept = ["muster/release.json", "muster/install.sh"] as const;
const maxKeptBytes = 256 * 1024;
const blockBytes = 4096;

/** Reads a whole archive, and refuses one that is no release, or that would write outside its own folder. */
export async function readArchive(data: AsyncIterable<Buffer>): Promise<ArchiveSummary> {
  const extract = tar.extract();
  const files = new Map<string, Buffer | undefined>();
  let unpackedBytes = 0;

  async function readEntries(): Promise<void> {
    for await (const entry of extract) {
      const { name, type, size = 0 } = entry.header;
      if (!/^muster(\/|$)/.test(name) || name.split("/").includes(".."))
        throw invalid(`${quote(name)} is outside the folder muster`);
      if (type !== "file" && type !== "directory") throw invalid(`${quote(name)} is neither a file nor a folder`);
      unpackedBytes += Math.max(1, Math.ceil(size / blockBytes)) * blockBytes;
      if (unpackedBytes > limits.unpackedReleaseBytes)
        throw invalid(`unpacked, it is over the limit of ${formatBytes(limits.unpackedReleaseBytes)}`);
      const isKept = kept.some((each) => each === name) && size <= maxKeptBytes;
      files.set(name, isKept ? await buffer(entry) : void entry.resume());
    }
  }

  try {
    await Promise.all([readEntries(), pipeline(Readable.from(data), createGunzip(), extract)]);
    const [manifest, installer] = kept.map((name) => files.get(name));
    if (manifest === undefined) throw invalid("it has no release.json, as the archives of 0.1.0 did not");
    if (installer === undefined || !files.has("muster/bin/muster")) throw invalid("it lacks install.sh or bin/muster");
    return { manifest: parseManifest(manifest), installer, unpackedBytes };
  } catch (cause) {
    if (cause instanceof MusterError && cause.code !== "INVALID_ARGUMENT") throw cause;
    const problem = cause instanceof MusterError ? cause.message : `it is not a whole tar.gz (${messageOf(cause)})`;
    throw invalid(`that is not a release's archive, as \`npm run package\` writes: ${problem}`);
  }
}
