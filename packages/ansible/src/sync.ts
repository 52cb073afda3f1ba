import { describeError, quote } from "@muster/base";
import type { Mesh } from "@muster/client";
import { ansibleSource, invalid, type Module } from "@muster/protocol";
import type { Collection } from "./collection.ts";
import { findInstallation } from "./installation.ts";
import { ModuleReader } from "./module-reader.ts";
import { followRoutes } from "./routes.ts";
import { type Reading, SyncCache } from "./sync-cache.ts";

export interface SyncProgress {
  /** `checking` and `reading` count collections, and `uploading` counts bundles. */
  readonly step: "checking" | "reading" | "uploading";
  readonly done: number;
  readonly total: number;
  /** The collection or the module that the step has reached. */
  readonly name?: string;
}

export interface SyncOptions {
  /** Besides ansible.builtin. Default: all that are installed. */
  readonly collections: readonly string[] | undefined;
  readonly cacheDir: string;
  onProgress(progress: SyncProgress): void;
  onWarning(message: string): void;
}

/**
 * Stores the modules of the user's Ansible in the mesh. A collection is read only if its files have changed since the
 * last sync from this machine, or if the mesh lacks one of its bundles.
 */
export async function syncAnsible(
  mesh: Mesh,
  { collections: only, cacheDir, onProgress, onWarning }: SyncOptions,
): Promise<{ readonly modules: readonly Module[]; readonly version: string }> {
  const installation = await findInstallation();
  const absent = only?.find((name) => !installation.collections.has(name));
  if (absent !== undefined) throw invalid(`the collection ${quote(absent)} is not installed`);
  const chosen = [...installation.collections.values()].filter(
    ({ name, isCore }) => isCore || (only?.includes(name) ?? true),
  );

  const cache = new SyncCache(cacheDir, installation);
  const cached = new Map<Collection, Reading>();
  for (const [done, collection] of chosen.entries()) {
    onProgress({ step: "checking", done, total: chosen.length, name: collection.name });
    const reading = cache.find(collection);
    if (reading) cached.set(collection, reading);
  }

  const reader = new ModuleReader(installation);
  const fresh = new Map<Collection, Reading>();
  function read(collections: readonly Collection[]): Module[] {
    for (const [done, collection] of collections.entries()) {
      const modules: Module[] = [];
      for (const module of reader.modulesOf(collection)) {
        onProgress({ step: "reading", done, total: collections.length, name: module.name });
        modules.push(module);
      }
      fresh.set(collection, { modules, sizes: reader.bundler.sizesFor(modules) });
    }
    const all = chosen.flatMap((collection) => (fresh.get(collection) ?? cached.get(collection))?.modules ?? []);
    const byName = new Map(all.map((module) => [module.name, module]));
    reader.adapt(byName);
    followRoutes(byName, chosen);
    return [...byName.values()];
  }

  let modules = read(chosen.filter((collection) => !cached.has(collection)));
  const made = reader.bundler.sizesFor(modules);
  const used = new Set(modules.flatMap(({ bundles }) => bundles));
  const notMade = [...cached.values()]
    .flatMap(({ sizes }) => Object.entries(sizes))
    .filter(([sha256]) => used.has(sha256) && !(sha256 in made));
  const missing = new Set(await mesh.modules.missing(Object.fromEntries(notMade)));
  const incomplete = [...cached].filter(([, { sizes }]) => Object.keys(sizes).some((sha256) => missing.has(sha256)));
  if (incomplete.length > 0) modules = read(incomplete.map(([collection]) => collection));

  try {
    cache.keep(fresh);
  } catch (error) {
    onWarning(`cannot write in ${cacheDir}, so the next sync will be as slow as this one: ${describeError(error)}`);
  }
  await mesh.modules.put(ansibleSource, modules, reader.bundler.sourceOf(ansibleSource, modules).bundles, {
    onProgress: (done, total) => onProgress({ step: "uploading", done, total }),
  });
  return { modules, version: installation.version };
}
