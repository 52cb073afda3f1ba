import { Readable } from "node:stream";
import { formatBytes } from "@muster/base";
import { notOptions as _, guardMethods, invalid, limits, type Module } from "@muster/protocol";
import { mapConcurrently, sha256Of } from "@muster/transfer";
import type { Connection } from "./connection.ts";
import { Transfer, uploadBytes } from "./files.ts";

/** How many modules go in one message. */
const batchSize = 100;

interface PutOptions {
  /** Told how many bundles have been uploaded, of those that the mesh lacked. */
  readonly onProgress?: ((done: number, total: number) => void) | undefined;
}

/** The functions that administrators have added. `muster module add` and `muster ansible sync` make them from files. */
export class Modules {
  readonly #connection: Connection;

  static {
    guardMethods(Modules, { put: [_, _, _, { onProgress: true }], missing: [_], get: [_], list: [_], remove: [_] });
  }

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Replaces all the modules of one source, after uploading those of their bundles that the mesh lacks. */
  async put(
    source: string,
    modules: readonly Module[],
    bundles: readonly Buffer[],
    { onProgress }: PutOptions = {},
  ): Promise<void> {
    const connection = this.#connection;
    if (bundles.some(({ length }) => length > limits.bundleBytes)) {
      throw invalid(`a module's files are over the limit of ${formatBytes(limits.bundleBytes)}`);
    }
    const transfer = new Transfer(connection, connection.options.signal);
    const byHash = new Map(bundles.map((bundle) => [sha256Of(bundle), bundle]));
    const missing = await this.missing(Object.fromEntries([...byHash].map(([hash, { length }]) => [hash, length])));
    let done = 0;
    await mapConcurrently(
      missing.flatMap((hash) => byHash.get(hash) ?? []),
      async (bundle) => {
        await uploadBytes(transfer, bundle);
        onProgress?.(++done, missing.length);
      },
    );
    const messages = inBatches(modules, batchSize).map((batch) => ({ source, modules: batch }));
    await connection.repeat((call) => connection.file.PutModules(Readable.from(messages), call));
  }

  /** Given the size of each bundle by its hash, returns the hashes of those that the mesh lacks. */
  async missing(sizesByHash: Readonly<Record<string, number>>): Promise<string[]> {
    const { file } = this.#connection;
    const missing: string[] = [];
    for (const batch of inBatches(Object.entries(sizesByHash), limits.filesPerJob)) {
      const request = { sha256: batch.map(([hash]) => hash), sizes: Object.fromEntries(batch) };
      missing.push(...(await this.#connection.repeat((call) => file.FindMissing(request, call))).sha256);
    }
    return missing;
  }

  async get(name: string): Promise<Module | undefined> {
    return (
      (await this.#connection.repeat((call) => this.#connection.file.GetModule({ name }, call))).module ?? undefined
    );
  }

  /** Sorted by name. The list includes aliases, and modules that cannot run. */
  async list(prefix = ""): Promise<Module[]> {
    const { file } = this.#connection;
    const pages = await this.#connection.allPages((pageToken, call) =>
      file.ListModules({ prefix, pageToken, allStyles: true }, call),
    );
    return pages.flatMap(({ modules }) => modules);
  }

  /** Removes all that was added under one name, or with `"ansible"` all that was synced. */
  async remove(source: string): Promise<void> {
    await this.#connection.file.RemoveModules({ source }, this.#connection.options);
  }
}

function inBatches<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));
}
