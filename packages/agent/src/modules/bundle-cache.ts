import { mkdir, readdir, readFile, rm, stat, utimes } from "node:fs/promises";
import { join, resolve } from "node:path";
import { unlessMissing } from "@muster/base";
import { checkSha256, decodeBundle, type Files } from "@muster/protocol";
import { type FileClient, LocalFiles, sha256Of, verified } from "@muster/transfer";

/** One run's view of the cache. A missing bundle is fetched with that run's grant. */
export interface Bundles {
  /** Makes sure that the bundles are in the cache, and returns its folder. Each file there is named by its hash. */
  fetch(hashes: readonly string[]): Promise<string>;
  read(sha256: string): Promise<Files>;
}

const dayMs = 86_400_000;
const maxUnusedMs = 30 * dayMs;

/** The bundles that this agent has fetched, for itself and for its contexts. Any file in it may safely be deleted. */
export class BundleCache {
  readonly #dir: string;
  /**
   * When each bundle last matched its hash, and its file's fingerprint then. Hashing the bundle for every run would add
   * half to the time of a module of 8 MiB.
   */
  readonly #verified = new Map<string, { readonly at: number; readonly fingerprint: string | undefined }>();
  readonly #fetching = new Map<string, Promise<void>>();

  constructor(dir: string) {
    this.#dir = resolve(dir);
  }

  forRun(fileClient: () => FileClient): Bundles {
    const fetch = async (hashes: readonly string[]): Promise<string> => {
      await Promise.all(hashes.map((sha256) => this.#ensure(sha256, fileClient)));
      return this.#dir;
    };
    return { fetch, read: async (sha256) => decodeBundle(await readFile(join(await fetch([sha256]), sha256))) };
  }

  async #ensure(sha256: string, fileClient: () => FileClient): Promise<void> {
    checkSha256(sha256);
    // If another run's fetch fails, perhaps because that run was cancelled, this run fetches the bundle itself.
    while (this.#fetching.has(sha256)) await this.#fetching.get(sha256)?.catch(() => {});
    const fetching = this.#load(sha256, fileClient).finally(() => this.#fetching.delete(sha256));
    this.#fetching.set(sha256, fetching);
    await fetching;
  }

  async #load(sha256: string, fileClient: () => FileClient): Promise<void> {
    const path = join(this.#dir, sha256);
    const now = Date.now();
    const checked = this.#verified.get(sha256);
    if (checked?.fingerprint && now - checked.at < dayMs && checked.fingerprint === (await fingerprintOf(path))) return;
    const found = await readFile(path).catch(unlessMissing);
    if (found && sha256Of(found) === sha256) {
      await utimes(path, new Date(now), new Date(now));
    } else {
      await mkdir(this.#dir, { recursive: true, mode: 0o700 });
      await this.#dropUnused(now);
      await new LocalFiles({}).write(path, verified(fileClient().fetch(sha256), sha256), { mode: 0o600 });
    }
    this.#verified.set(sha256, { at: now, fingerprint: await fingerprintOf(path) });
  }

  async #dropUnused(now: number): Promise<void> {
    for (const name of await readdir(this.#dir)) {
      const usedAt = (await stat(join(this.#dir, name)).catch(unlessMissing))?.mtimeMs ?? now;
      if (now - usedAt > maxUnusedMs) await rm(join(this.#dir, name), { force: true });
    }
  }
}

/** A value that changes whenever the file is written. Undefined if there is no such file. */
async function fingerprintOf(path: string): Promise<string | undefined> {
  const info = await stat(path).catch(unlessMissing);
  return info && `${info.ino} ${info.size} ${info.ctimeMs}`;
}
