import { hasCode, invalid, MusterError } from "@muster/protocol";
import { gather, verified } from "./chunks.ts";
import type { FileClient } from "./file-client.ts";
import type { Attributes, FileInfo, FileSystem } from "./file-system.ts";
import { type Location, pathOf, under } from "./location.ts";
import { decodeManifest, type Entry, type FileEntry, maxManifestBytes, parentOf } from "./manifest.ts";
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
  readonly onProgress?: OnProgress | undefined;
}

export interface Unpacked {
  readonly changed: boolean;
  readonly files: number;
  /** How many of them were written, and how many bytes were fetched for that. */
  readonly written: number;
  readonly transferred: number;
  /** How many were written in place, if any were. */
  readonly inPlace?: number;
}

/**
 * Makes `root` a copy of what a manifest describes, fetching only what differs, and returns once the copy is on disk.
 * Files that the manifest does not list are left alone, and no link beneath `root` is followed.
 */
export async function unpack(
  target: FileSystem,
  root: string | Location,
  manifest: string,
  fileClient: FileClient,
  options: UnpackOptions,
): Promise<Unpacked> {
  const bytes = await gather(verified(fileClient.fetch(manifest), manifest), maxManifestBytes);
  if (bytes === undefined) throw invalid("the list of files is too long");
  return new Unpacker(target, root, fileClient, options).run(decodeManifest(bytes));
}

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
  #changed = false;
  #inPlace = 0;

  constructor(target: FileSystem, root: string | Location, fileClient: FileClient, options: UnpackOptions) {
    this.#target = target;
    this.#root = root;
    this.#fileClient = fileClient;
    this.#options = options;
  }

  async run(entries: readonly Entry[]): Promise<Unpacked> {
    const before = this.#fileClient.transferred;
    const levels = groupBy(
      entries.filter(({ type }) => type === "directory"),
      ({ path }) => (path ? path.split("/").length : 0),
    );
    const files = entries.filter((entry) => entry.type === "file");
    let stale: FileEntry[];
    try {
      for (const level of levels) await mapConcurrently(level, (entry) => this.#prepareFolder(entry));
      stale = (await mapConcurrently(files, async (entry) => ((await this.#isCurrent(entry)) ? [] : [entry]))).flat();
      await this.#writeFiles(stale);
      // Links come last, so that nothing is ever written through one.
      await mapConcurrently(
        entries.filter((entry) => entry.type === "symlink"),
        (entry) => this.#writeLink(entry),
      );
    } catch (error) {
      await this.#finishFolders(levels).catch(() => {});
      throw error;
    }
    await (levels.length > 0 ? this.#finishFolders(levels) : this.#target.sync(this.#root));
    const transferred = this.#fileClient.transferred - before;
    return {
      changed: this.#changed || stale.length > 0,
      files: files.length,
      written: stale.length,
      transferred,
      ...(this.#inPlace > 0 && { inPlace: this.#inPlace }),
    };
  }

  #pathOf({ path }: Entry): Location {
    return under(this.#root, path);
  }

  async #statExisting(entry: Entry): Promise<FileInfo | undefined> {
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
    if (old === undefined) {
      if (found?.type === "symlink" && this.#options.distrust) await this.#target.unlink(path);
      else if (found)
        throw invalid(
          `cannot make the folder ${pathOf(path)}: a ${found.type === "symlink" ? "link" : "file"} is in its place`,
        );
      await this.#target.makeFolder(path, { mode: this.#sourceMode(entry) | ownerOnly });
      this.#newFolders.add(entry.path);
      this.#changed = true;
    } else if (deniesOwner(old)) {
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

  /** Whether the file already has the right content. If it does, its attributes are set too. */
  async #isCurrent(entry: FileEntry): Promise<boolean> {
    const old = await this.#statExisting(entry);
    const comparable = old?.type === "file" && old.size === entry.size;
    const hash = comparable && (await this.#target.hash(this.#pathOf(entry)).catch(() => undefined));
    if (hash === entry.sha256) await this.#applyAttributes(entry, old);
    return hash === entry.sha256;
  }

  /** `old` is undefined for an entry that this transfer made. */
  async #applyAttributes(entry: Entry, old: FileInfo | undefined): Promise<void> {
    const wanted = this.#wantedAttributes(entry);
    if ((["mode", "uid", "gid"] as const).every((key) => wanted[key] === undefined || wanted[key] === old?.[key]))
      return;
    this.#changed = true;
    await this.#target.setAttributes(this.#pathOf(entry), wanted);
  }

  async #writeFiles(stale: readonly FileEntry[]): Promise<void> {
    const total = stale.reduce((sum, { size }) => sum + size, 0);
    let done = 0;
    const write = async (entry: FileEntry, data: AsyncIterable<Buffer> | Buffer[]): Promise<void> => {
      const { onProgress, inPlace } = this.#options;
      async function* counted(): AsyncGenerator<Buffer> {
        for await (const chunk of verified(data, entry.sha256)) {
          done += chunk.length;
          onProgress?.(done, total);
          yield chunk;
        }
      }
      const options = {
        ...this.#wantedAttributes(entry),
        newMode: this.#sourceMode(entry),
        sparse: entry.sparse === true,
        inPlace,
      };
      if ((await this.#target.write(this.#pathOf(entry), counted(), options)).inPlace) this.#inPlace++;
    };

    const writeGroup = async (group: readonly [FileEntry, ...FileEntry[]]): Promise<void> => {
      const [{ pack, sha256, size }] = group;
      if (pack === undefined) return write(group[0], this.#fileClient.fetch(sha256, 0, size));
      const start = group.reduce((min, { offset = 0 }) => Math.min(min, offset), Number.POSITIVE_INFINITY);
      const end = group.reduce((max, { offset = 0, size }) => Math.max(max, offset + size), 0);
      const bytes = await gather(this.#fileClient.fetch(pack, start, end - start), end - start);
      if (bytes === undefined) throw new MusterError("DATA_LOSS", "the file service sent more than it was asked for");
      await mapConcurrently(group, (entry) =>
        write(entry, [bytes.subarray((entry.offset ?? 0) - start).subarray(0, entry.size)]),
      );
    };

    // The file service deletes a damaged content when it is fetched. So every content is fetched even after a failure,
    // and one more push then repairs them all.
    let dataLoss: unknown;
    for (const group of groupBy(stale, (entry) => entry.pack ?? entry)) {
      await writeGroup(group).catch((error: unknown) => {
        if (this.#options.distrust || !hasCode(error, "DATA_LOSS")) throw dataLoss ?? error;
        dataLoss ??= error;
      });
    }
    if (dataLoss) throw dataLoss;
  }

  async #writeLink(entry: Entry & { type: "symlink" }): Promise<void> {
    const [path, old] = [this.#pathOf(entry), await this.#statExisting(entry)];
    if (old?.type === "directory") throw invalid(`cannot make the link ${pathOf(path)}: a folder is in its place`);
    const same = old?.type === "symlink" && (await this.#target.readLink(path)) === entry.target;
    if (!same) await this.#target.writeLink(path, entry.target);
    this.#changed ||= !same;
    await this.#applyAttributes(entry, same ? old : undefined);
  }
}

/** In the order in which each key is first met. */
function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => unknown): [Item, ...Item[]][] {
  const groups = new Map<unknown, [Item, ...Item[]]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return [...groups.values()];
}
