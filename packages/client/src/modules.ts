import { Readable } from "node:stream";
import { formatBytes } from "@muster/base";
import { notOptions as _, guardMethods, invalid, limits, type Module } from "@muster/protocol";
import { mapConcurrently, sha256Of } from "@muster/transfer";
import type { Connection } from "./connection.ts";
import { Transfer, uploadBytes } from "./files.ts";

/** How many modules go in one message. */
const batchSize = 100;

/** The functions that administrators have added. `muster module add` and `muster ansible sync` make them from files. */
export class Modules {
  readonly #connection: Connection;

  static {
    guardMethods(Modules, { put: [_, _, _], get: [_], list: [_], remove: [_] });
  }

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Replaces all the modules of one source, after uploading those of their bundles that the mesh lacks. */
  async put(source: string, modules: readonly Module[], bundles: readonly Buffer[]): Promise<void> {
    const connection = this.#connection;
    if (bundles.some(({ length }) => length > limits.bundleBytes)) {
      throw invalid(`a module's files are over the limit of ${formatBytes(limits.bundleBytes)}`);
    }
    const transfer = new Transfer(connection, connection.options.signal);
    const byHash = new Map(bundles.map((bundle) => [sha256Of(bundle), bundle]));
    for (const sha256 of inBatches([...byHash.keys()], limits.filesPerJob)) {
      const sizes = Object.fromEntries(sha256.map((hash) => [hash, byHash.get(hash)?.length ?? 0]));
      const missing = await connection.repeat((call) => connection.file.FindMissing({ sha256, sizes }, call));
      await mapConcurrently(
        missing.sha256.flatMap((hash) => byHash.get(hash) ?? []),
        (bundle) => uploadBytes(transfer, bundle),
      );
    }
    const messages = inBatches(modules, batchSize).map((batch) => ({ source, modules: batch }));
    await connection.repeat((call) => connection.file.PutModules(Readable.from(messages), call));
  }

  async get(name: string): Promise<Module | undefined> {
    return (
      (await this.#connection.repeat((call) => this.#connection.file.GetModule({ name }, call))).module ?? undefined
    );
  }

  /** Sorted by name. The list includes aliases, and modules that cannot run. */
  async list(prefix = ""): Promise<Module[]> {
    const { file } = this.#connection;
    const pages = await this.#connection.allPages((pageToken, call) => file.ListModules({ prefix, pageToken }, call));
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
