import { mkdir, readdir, readFile, rm, stat, utimes } from "node:fs/promises";
import { join, resolve } from "node:path";
import { unlessMissing } from "@muster/base";
import { checkSha256, decodeBundle, type Files } from "@muster/protocol";
import { type Depot, LocalFiles, sha256Of, verified } from "@muster/transfer";

/** The cache, for one run. What it lacks is fetched with that run's grant. */
export interface Bundles {
  /** Returns the folder in which each then is, under its hash. */
  fetch(hashes: readonly string[]): Promise<string>;
  read(sha256: string): Promise<Files>;
}

const dayMs = 86_400_000;
const keptMs = 30 * dayMs;

/** The bundles that this agent has fetched, for itself and for its contexts. Anything here may be deleted. */
export class BundleCache {
  readonly #dir: string;
  /** Those that were found whole: when, and how their files then looked. */
  readonly #checked = new Map<string, { readonly at: number; readonly stamp: string | undefined }>();
  readonly #fetching = new Map<string, Promise<void>>();

  constructor(dir: string) {
    this.#dir = resolve(dir);
  }

  through(depot: () => Depot): Bundles {
    const fetch = async (hashes: readonly string[]): Promise<string> => {
      await Promise.all(hashes.map((sha256) => this.#ensure(sha256, depot)));
      return this.#dir;
    };
    return { fetch, read: async (sha256) => decodeBundle(await readFile(join(await fetch([sha256]), sha256))) };
  }

  async #ensure(sha256: string, depot: () => Depot): Promise<void> {
    checkSha256(sha256);
    // If another run's fetch fails, perhaps because that run was cancelled, this one tries for itself.
    while (this.#fetching.has(sha256)) await this.#fetching.get(sha256)?.catch(() => {});
    const fetching = this.#load(sha256, depot).finally(() => this.#fetching.delete(sha256));
    this.#fetching.set(sha256, fetching);
    await fetching;
  }

  async #load(sha256: string, depot: () => Depot): Promise<void> {
    const path = join(this.#dir, sha256);
    const now = Date.now();
    const checked = this.#checked.get(sha256);
    if (checked?.stamp && now - checked.at < dayMs && checked.stamp === (await stampOf(path))) return;
    const found = await readFile(path).catch(unlessMissing);
    if (found && sha256Of(found) === sha256) {
      await utimes(path, new Date(now), new Date(now));
    } else {
      await mkdir(this.#dir, { recursive: true, mode: 0o700 });
      await this.#dropUnused(now);
      await new LocalFiles({}).write(path, verified(depot().fetch(sha256), sha256), { mode: 0o600 });
    }
    this.#checked.set(sha256, { at: now, stamp: await stampOf(path) });
  }

  async #dropUnused(now: number): Promise<void> {
    for (const name of await readdir(this.#dir)) {
      const usedAt = (await stat(join(this.#dir, name)).catch(unlessMissing))?.mtimeMs ?? now;
      if (now - usedAt > keptMs) await rm(join(this.#dir, name), { force: true });
    }
  }
}

/** It changes whenever the file is written. Nothing if there is no such file. */
async function stampOf(path: string): Promise<string | undefined> {
  const info = await stat(path).catch(unlessMissing);
  return info && `${info.ino} ${info.size} ${info.ctimeMs}`;
}
