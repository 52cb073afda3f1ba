import { hasCode, invalid } from "@muster/protocol";
import { gather, sha256Of, verified } from "./chunks.ts";
import type { IsExcluded } from "./exclusions.ts";
import { deleteExtraneous, type Extraneous, findExtraneous } from "./extraneous.ts";
import { type FileClient, shortCallBytes } from "./file-client.ts";
import { diffsOf, type FileDiff, type StaleFile } from "./file-diffs.ts";
import type { Attributes, Chunks, FileInfo, FileSystem, WriteOptions } from "./file-system.ts";
import { groupBy } from "./group-by.ts";
import { type Location, pathOf, toLocation, under } from "./location.ts";
import { decodeManifest, type Entry, type FileEntry, maxManifestBytes, packBytes, parentOf } from "./manifest.ts";
import { mapConcurrently } from "./map-concurrently.ts";
import type { OnProgress } from "./pack.ts";

export interface UnpackOptions {
  /** Set on every file, old or new. The owner is also set on folders and links. */
  readonly attributes?: Attributes;
  /**
   * Give everything its source's mode and owner. Otherwise, as with `cp`, existing files keep theirs, and new files get
   * the source's mode less the umask.
   */
  readonly preserve?: boolean | undefined;
  /** Write into each file itself, in place of renaming a new one over it. */
  readonly inPlace?: boolean | undefined;
  /**
   * Set if the sender may be hostile. Then nothing is made setuid or hard to remove. And a link where a folder should
   * be is replaced, since the sender may have put the link there in an earlier transfer.
   */
  readonly distrust?: boolean;
  /** Change nothing, and report what would change. */
  readonly check?: boolean | undefined;
  /** Return diffs of the files that are written, with their names under this path. */
  readonly diffsUnder?: string | undefined;
  /** What to neither write nor delete. */
  readonly isExcluded?: IsExcluded | undefined;
  /** Delete what the manifest does not list. If the absolute path `keep` would lose anything, the transfer is refused. */
  readonly deletion?: { readonly keep?: string | undefined } | undefined;
  readonly onProgress?: OnProgress | undefined;
  readonly onChange?: ((change: Change) => void) | undefined;
}

export interface Change {
  /** `attributes` is a change of the mode or the owner alone. */
  readonly action: "create" | "update" | "attributes" | "delete";
  /** Below the root. */
  readonly path: string;
  readonly isFolder: boolean;
}

export interface Unpacked {
  readonly changed: boolean;
  readonly files: number;
  /** How many of them were written, and how many bytes were fetched for that. */
  readonly written: number;
  readonly transferred: number;
  /** How many were written in place, if any were. */
  readonly inPlace?: number;
  /** With `deletion`: how many files, links and folders were deleted. */
  readonly deleted?: number;
  readonly diff?: FileDiff[];
}

/**
 * Makes `root` a copy of what a manifest describes, fetching only what differs, and returns once the copy is on disk.
 * No link beneath `root` is followed.
 */
export async function unpack(
  target: FileSystem,
  root: string | Location,
  manifest: string,
  fileClient: FileClient,
  options: UnpackOptions,
): Promise<Unpacked> {
  const bytes = await gather(verified(fetchManifest(fileClient, manifest), manifest), maxManifestBytes);
  if (bytes === undefined) throw invalid("the list of files is too long");
  return new Unpacker(target, root, fileClient, options).run(withoutExcluded(decodeManifest(bytes), options));
}

/** Its size is not known, and most are small. So the first call asks for no more than a short call may carry. */
async function* fetchManifest(fileClient: FileClient, sha256: string): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of fileClient.fetch(sha256, 0, shortCallBytes)) {
    size += chunk.length;
    yield chunk;
  }
  if (size === shortCallBytes) yield* fileClient.fetch(sha256, size);
}

function withoutExcluded(entries: readonly Entry[], { isExcluded }: UnpackOptions): Entry[] {
  const excluded = new Set<string>();
  for (const { path, type } of entries) {
    if (excluded.has(parentOf(path)) || isExcluded?.(path, type === "directory")) excluded.add(path);
  }
  return entries.filter(({ path }) => !excluded.has(path));
}

type FetchedFile = StaleFile & { readonly data: Buffer };

const sizeOf = (files: readonly FetchedFile[]): number => files.reduce((sum, { data }) => sum + data.length, 0);

const ownerOnly = 0o700;

const deniesOwner = ({ mode }: FileInfo): boolean => (mode & ownerOnly) !== ownerOnly;

class Unpacker {
  readonly #target: FileSystem;
  readonly #root: string | Location;
  readonly #fileClient: FileClient;
  readonly #options: UnpackOptions;
  /** The folders that this transfer made. Their entries need no `stat`, which in a context costs a round trip each. */
  readonly #newFolders = new Set<string>();
  /** The folders that have been prepared for writing, each with its earlier state, or undefined if it is new. */
  readonly #writableFolders = new Map<Entry, FileInfo | undefined>();
  /** What was in an entry's way and has been deleted, or under `check` would have been. */
  readonly #cleared = new Set<string>();
  #changed = false;
  #inPlace = 0;

  constructor(target: FileSystem, root: string | Location, fileClient: FileClient, options: UnpackOptions) {
    this.#target = target;
    this.#root = root;
    this.#fileClient = fileClient;
    this.#options = options;
  }

  async run(entries: readonly Entry[]): Promise<Unpacked> {
    const { check, diffsUnder, deletion } = this.#options;
    const levels = groupBy(
      entries.filter(({ type }) => type === "directory"),
      ({ path }) => (path ? path.split("/").length : 0),
    );
    const files = entries.filter((entry) => entry.type === "file");
    const extraneous = await this.#findExtraneous(entries);
    let stale: StaleFile[];
    let diff: FileDiff[] | undefined;
    let before: number;
    try {
      for (const [depth, level] of levels.entries()) {
        await mapConcurrently(level, (entry) => this.#prepareFolder(entry));
        await this.#delete(extraneous.filter(({ inTheWayOf }) => inTheWayOf?.split("/").length === depth + 1));
      }
      stale = (await mapConcurrently(files, (entry) => this.#ifStale(entry))).flat();
      diff = diffsUnder === undefined ? undefined : await this.#diffsOf(stale, diffsUnder);
      before = this.#fileClient.transferred;
      if (!check) await this.#writeFiles(stale);
      // Links come last, so that nothing is ever written through one.
      await mapConcurrently(
        entries.filter((entry) => entry.type === "symlink"),
        (entry) => this.#writeLink(entry),
      );
      // Only once all is written, so that a transfer that fails has deleted no more than it had to.
      await this.#delete(extraneous.filter(({ inTheWayOf }) => inTheWayOf === undefined));
    } catch (error) {
      await this.#finishFolders(levels).catch(() => {});
      throw error;
    }
    if (levels.length > 0) await this.#finishFolders(levels);
    else if (!check) await this.#target.sync(this.#root);
    return {
      changed: this.#changed,
      files: files.length,
      written: stale.length,
      transferred: this.#fileClient.transferred - before,
      ...(this.#inPlace > 0 && { inPlace: this.#inPlace }),
      ...(deletion && { deleted: extraneous.length }),
      ...(diff && { diff }),
    };
  }

  #note(action: Change["action"], { path, type }: { readonly path: string; readonly type: string }): void {
    this.#changed = true;
    this.#options.onChange?.({ action, path, isFolder: type === "directory" });
  }

  async #findExtraneous(entries: readonly Entry[]): Promise<Extraneous[]> {
    const { deletion, isExcluded = () => false } = this.#options;
    if (deletion === undefined) return [];
    if (entries[0]?.type !== "directory") throw invalid("--delete needs a folder to push, and not a file");
    const root = toLocation(this.#root);
    const found = await findExtraneous(this.#target, root, entries, isExcluded);
    const { keep } = deletion;
    if (keep && found.some(({ path }) => `${pathOf(under(root, path))}/`.startsWith(`${keep}/`)))
      throw invalid(`--delete would delete from ${keep}, which is the agent's own folder: exclude it`);
    return found;
  }

  async #delete(extraneous: readonly Extraneous[]): Promise<void> {
    if (!this.#options.check) await deleteExtraneous(this.#target, toLocation(this.#root), extraneous);
    for (const { path, info } of extraneous) {
      this.#cleared.add(path);
      this.#note("delete", { path, type: info.type });
    }
  }

  #diffsOf(stale: readonly StaleFile[], shownRoot: string): Promise<FileDiff[]> {
    const locate = (entry: Entry) => ({ location: this.#pathOf(entry), shown: pathOf(under(shownRoot, entry.path)) });
    return diffsOf(stale, locate, this.#target, this.#fileClient);
  }

  #pathOf({ path }: Entry): Location {
    return under(this.#root, path);
  }

  async #statExisting(entry: Entry): Promise<FileInfo | undefined> {
    if (this.#cleared.has(entry.path)) return undefined;
    if (entry.path !== "" && this.#newFolders.has(parentOf(entry.path))) return undefined;
    return this.#target.stat(this.#pathOf(entry));
  }

  #sourceMode({ type, mode }: Entry): number {
    const { preserve, distrust } = this.#options;
    if (distrust) return (mode & 0o777) | (type === "directory" ? 0o700 : 0);
    // A file that is setuid to someone else would otherwise become setuid to the agent's user, usually root.
    return preserve || type === "directory" ? mode : mode & 0o777;
  }

  /** The attributes that the entry must have, whether or not it exists yet. */
  #wantedAttributes(entry: Entry): Attributes {
    const { attributes: { mode, uid, gid } = {}, preserve } = this.#options;
    const source: Attributes = preserve ? { mode: this.#sourceMode(entry), uid: entry.uid, gid: entry.gid } : {};
    const modes = { file: mode ?? source.mode, directory: source.mode, symlink: undefined };
    return { mode: modes[entry.type], uid: uid ?? source.uid, gid: gid ?? source.gid };
  }

  /**
   * Makes sure that a folder exists and can be written in. A new folder gets its mode at once: if this transfer is cut
   * short, the next transfer will leave the mode as it finds it.
   */
  async #prepareFolder(entry: Entry): Promise<void> {
    const [path, found] = [this.#pathOf(entry), await this.#statExisting(entry)];
    const old = found?.type === "directory" ? found : undefined;
    const { check, distrust } = this.#options;
    if (old === undefined) {
      if (found?.type === "symlink" && distrust && !check) await this.#target.unlink(path);
      else if (found)
        throw invalid(
          `cannot make the folder ${pathOf(path)}: a ${found.type === "symlink" ? "link" : "file"} is in its place`,
        );
      if (!check) await this.#target.makeFolder(path, { mode: this.#sourceMode(entry) | ownerOnly });
      this.#newFolders.add(entry.path);
      this.#note("create", entry);
    } else if (deniesOwner(old) && !check) {
      // If the folder is another user's, this fails, and the write that follows gives a clearer error.
      await this.#target.setAttributes(path, { mode: old.mode | ownerOnly }).catch(() => {});
    }
    this.#writableFolders.set(entry, old);
  }

  /** Runs at the end, deepest folder first, since a folder's final mode or owner may deny this user access. */
  async #finishFolders(levels: readonly Entry[][]): Promise<void> {
    for (const level of levels.toReversed()) {
      await mapConcurrently(
        level.filter((entry) => this.#writableFolders.has(entry)),
        (entry) => this.#finishFolder(entry),
      );
    }
  }

  async #finishFolder(entry: Entry): Promise<void> {
    const [path, old] = [this.#pathOf(entry), this.#writableFolders.get(entry)];
    if (this.#options.check) return this.#applyAttributes(entry, old);
    // One sync covers all the names in the folder. It is needed even if none is new, as an earlier transfer may have
    // stopped before its sync.
    await this.#target.sync(path);
    const lacking = ownerOnly & ~this.#sourceMode(entry);
    if (old && deniesOwner(old)) {
      await this.#target.setAttributes(path, { mode: old.mode }).catch(() => {});
    } else if (!old && lacking !== 0) {
      const made = await this.#target.stat(path);
      await this.#target.setAttributes(path, { mode: made && made.mode & ~lacking });
    }
    await this.#applyAttributes(entry, old);
  }

  /** Returns nothing if the file already has the right content, and then sets its attributes too. */
  async #ifStale(entry: FileEntry): Promise<StaleFile[]> {
    const old = await this.#statExisting(entry);
    if (this.#options.check && (old?.type === "directory" || old?.type === "other")) {
      const problem = old.type === "directory" ? "it is a folder" : "it is not a regular file";
      throw invalid(`cannot write ${pathOf(this.#pathOf(entry))}: ${problem}`);
    }
    const comparable = old?.type === "file" && old.size === entry.size;
    const hash = comparable && (await this.#target.hash(this.#pathOf(entry)).catch(() => undefined));
    if (hash === entry.sha256) await this.#applyAttributes(entry, old);
    else this.#note(old ? "update" : "create", entry);
    return hash === entry.sha256 ? [] : [{ entry, old }];
  }

  /** `old` is undefined for an entry that this transfer made. */
  async #applyAttributes(entry: Entry, old: FileInfo | undefined): Promise<void> {
    const wanted = this.#wantedAttributes(entry);
    if ((["mode", "uid", "gid"] as const).every((key) => wanted[key] === undefined || wanted[key] === old?.[key]))
      return;
    if (old) this.#note("attributes", entry);
    if (!this.#options.check) await this.#target.setAttributes(this.#pathOf(entry), wanted);
  }

  async #writeFiles(stale: readonly StaleFile[]): Promise<void> {
    const total = stale.reduce((sum, { entry }) => sum + entry.size, 0);
    let done = 0;
    const count = (bytes: number): void => {
      done += bytes;
      this.#options.onProgress?.(done, total);
    };
    const write = async (entry: FileEntry, data: Chunks): Promise<void> => {
      async function* counted(): AsyncGenerator<Buffer> {
        for await (const chunk of verified(data, entry.sha256)) {
          count(chunk.length);
          yield chunk;
        }
      }
      if ((await this.#target.write(this.#pathOf(entry), counted(), this.#writeOptions(entry))).inPlace)
        this.#inPlace++;
    };

    const writeGroup = async (group: readonly [StaleFile, ...StaleFile[]]): Promise<void> => {
      const [{ entry: first }] = group;
      if (first.pack === undefined) return write(first, this.#fileClient.fetch(first.sha256, 0, first.size));
      const files = await this.#fetchFromPack(first.pack, group);
      const left = await this.#createAtOnce(files);
      if (left.length < files.length) count(sizeOf(files) - sizeOf(left));
      await mapConcurrently(left, ({ entry, data }) => write(entry, [data]));
    };

    // The file service deletes a damaged content when it is fetched. So every content is fetched even after a failure,
    // and one more push then repairs them all.
    let dataLoss: unknown;
    const writeOrGoOn = (group: readonly [StaleFile, ...StaleFile[]]): Promise<void> =>
      writeGroup(group).catch((error: unknown) => {
        if (this.#options.distrust || !hasCode(error, "DATA_LOSS")) throw dataLoss ?? error;
        dataLoss ??= error;
      });
    const groups = groupBy(stale, ({ entry }) => entry.pack ?? entry);
    // Two at a time, so that one is written while the other is fetched or synced.
    await mapConcurrently(groups, writeOrGoOn, 2);
    if (dataLoss) throw dataLoss;
  }

  async #fetchFromPack(pack: string, files: readonly StaleFile[]): Promise<FetchedFile[]> {
    const start = files.reduce((min, { entry }) => Math.min(min, entry.offset ?? 0), Number.POSITIVE_INFINITY);
    const end = files.reduce((max, { entry }) => Math.max(max, (entry.offset ?? 0) + entry.size), 0);
    const chunks: Buffer[] = [];
    for await (const chunk of this.#fileClient.fetch(pack, start, end - start)) chunks.push(chunk);
    const bytes = Buffer.concat(chunks);
    return files.map(({ entry, old }) => ({
      entry,
      old,
      data: bytes.subarray((entry.offset ?? 0) - start).subarray(0, entry.size),
    }));
  }

  /** Returns the files that are left to be written one by one. */
  async #createAtOnce(files: readonly FetchedFile[]): Promise<readonly FetchedFile[]> {
    // A hostile list can name the same bytes thousands of times, and hashing them all here would block the process.
    if (!this.#target.createFiles || this.#options.inPlace || sizeOf(files) > 2 * packBytes) return files;
    const { root } = toLocation(this.#root);
    const plain = files
      .filter(({ entry, old, data }) => !old && !entry.sparse && sha256Of(data) === entry.sha256)
      .map(({ entry, data }) => ({ path: this.#pathOf(entry).path, data, options: this.#writeOptions(entry) }));
    const created = await this.#target.createFiles(root, plain);
    return files.filter(({ entry }) => !created.has(this.#pathOf(entry).path));
  }

  #writeOptions(entry: FileEntry): WriteOptions {
    const { mode, uid, gid } = this.#wantedAttributes(entry);
    const { inPlace } = this.#options;
    return { mode, uid, gid, newMode: this.#sourceMode(entry), sparse: entry.sparse === true, inPlace };
  }

  async #writeLink(entry: Entry & { type: "symlink" }): Promise<void> {
    const [path, old] = [this.#pathOf(entry), await this.#statExisting(entry)];
    if (old?.type === "directory") throw invalid(`cannot make the link ${pathOf(path)}: a folder is in its place`);
    const same = old?.type === "symlink" && (await this.#target.readLink(path)) === entry.target;
    if (!same && !this.#options.check) await this.#target.writeLink(path, entry.target);
    if (!same) this.#note(old ? "update" : "create", entry);
    await this.#applyAttributes(entry, same ? old : undefined);
  }
}
