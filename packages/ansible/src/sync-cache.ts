import { createHash } from "node:crypto";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeDurably } from "@muster/base";
import { filesBelow } from "@muster/modules";
import { hasCode, type Module, version } from "@muster/protocol";
import type { Collection } from "./collection.ts";
import type { Installation } from "./installation.ts";

/** What reading one collection gave. */
export interface Reading {
  readonly modules: readonly Module[];
  /** The size of each bundle that they use, by its hash. */
  readonly sizes: Readonly<Record<string, number>>;
}

/**
 * Keeps each collection's reading on this machine, under a hash of every byte that went into it. So an entry is either
 * right or unused, whatever the files' times say. It knows nothing of any mesh, and holds no bundles.
 */
export class SyncCache {
  readonly #dir: string;
  readonly #installation: Installation;
  readonly #sharedDigest: string;
  readonly #keys = new Map<Collection, string>();

  constructor(dir: string, installation: Installation) {
    this.#dir = dir;
    this.#installation = installation;
    this.#sharedDigest = sharedDigestOf(installation);
  }

  /** Call this before the collection is read. An entry that is damaged counts as absent. */
  find(collection: Collection): Reading | undefined {
    const key = this.#keyOf(collection);
    this.#keys.set(collection, key);
    try {
      const [seal, json = ""] = readFileSync(this.#pathOf(collection), "utf8").split("\n");
      return seal === digestOf([key, json]) ? JSON.parse(json) : undefined;
    } catch {
      return undefined;
    }
  }

  /** Leaves out whatever changed on disk while it was being read. Throws if the cache cannot be written. */
  keep(readings: ReadonlyMap<Collection, Reading>): void {
    if (readings.size === 0 || sharedDigestOf(this.#installation) !== this.#sharedDigest) return;
    mkdirSync(this.#dir, { recursive: true, mode: 0o700 });
    for (const [collection, reading] of readings) {
      const [key, json] = [this.#keyOf(collection), JSON.stringify(reading)];
      if (key === this.#keys.get(collection))
        writeDurably(this.#pathOf(collection), `${digestOf([key, json])}\n${json}`);
    }
  }

  #keyOf(collection: Collection): string {
    const actions = [...collection.plugins("action").keys()].join();
    return digestOf([this.#sharedDigest, collection.name, actions, digestOfFolder(collection.folderOf("modules"))]);
  }

  /** One file for each place where a collection is installed, so that upgrades do not pile up entries. */
  #pathOf({ name, folder }: Collection): string {
    return join(this.#dir, `${name}-${digestOf([folder]).slice(0, 16)}`);
  }
}

/** What a module of any collection may depend on. */
function sharedDigestOf({ core, collections }: Installation): string {
  // Each piece of the built program names the pieces that it imports by their hashes, so this one stands for them all.
  const muster = [version, readFileSync(new URL(import.meta.url))];
  const ofCollections = [...collections.values()].flatMap((collection) => [
    collection.name,
    contentOf(collection.routingPath),
    digestOfFolder(collection.folderOf("module_utils")),
    digestOfFolder(collection.folderOf("doc_fragments")),
  ]);
  return digestOf([...muster, contentOf(join(core.folder, "release.py")), ...ofCollections]);
}

function digestOfFolder(folder: string): string {
  return digestOf(filesBelow(folder).flatMap((path) => [path, digestOf([contentOf(join(folder, path))])]));
}

/** A file that cannot be read matters only if the sync needs it, and then reading it gives the error. */
function contentOf(path: string): Buffer | string {
  try {
    return readFileSync(path);
  } catch (error) {
    return hasCode(error, "ENOENT") ? "absent" : "unreadable";
  }
}

function digestOf(parts: readonly (Buffer | string)[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(`${Buffer.byteLength(part)} `).update(part);
  return hash.digest("hex");
}
