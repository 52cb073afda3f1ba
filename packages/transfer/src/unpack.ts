import { hasCode, invalid, MusterError } from "@muster/protocol";
import { gather, verified } from "./chunks.ts";
import type { FileClient } from "./file-client.ts";
import type { Attributes, FileInfo, FileSystem } from "./file-system.ts";
import { type Location, pathOf, under } from "./location.ts";
import { decodeManifest, type Entry, type FileEntry, largestManifestBytes, parentOf } from "./manifest.ts";
import type { OnProgress } from "./pack.ts";
import { sideBySide } from "./side-by-side.ts";

export interface UnpackOptions {
  /** For every file, old or new. The owner is for folders and links too. */
  readonly attributes?: Attributes;
  /** Give everything its source's mode and owner. Without this, what exists keeps its own, and what is new asks for the mode, as with `cp`. */
  readonly preserve?: boolean | undefined;
  /** Write into each file itself, in place of renaming a new one over it. */
  readonly inPlace?: boolean | undefined;
  /**
   * Whether the sender may be hostile. Then nothing is made setuid or hard to remove, and a link in
   * a folder's place is replaced, for the sender may have put it there before.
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
 * Makes `root` a copy of what a manifest describes, fetching only what differs, and returns once that is on disk.
 * It deletes nothing that is there besides, and follows no link beneath `root`.
 */
export async function unpack(
  target: FileSystem,
  root: string | Location,
  manifest: string,
  fileClient: FileClient,
  options: UnpackOptions,
): Promise<Unpacked> {
  const bytes = await gather(verified(fileClient.fetch(manifest), manifest), largestManifestBytes);
  if (bytes === undefined) throw invalid("the list of files is too long");
  return new Unpacking(target, root, fileClient, options).run(decodeManifest(bytes));
}

const ownerOnly = 0o700;

const isLocked = ({ mode }: FileInfo): boolean => (mode & ownerOnly) !== ownerOnly;

class Unpacking {
  readonly #target: FileSystem;
  readonly #root: string | Location;
  readonly #fileClient: FileClient;
  readonly #options: UnpackOptions;
  /** The folders that were made just now, in which there is no need to look. */
  readonly #fresh = new Set<string>();
  /** The folders that are open for writing, each with what it was before, unless it is new. */
  readonly #opened = new Map<Entry, FileInfo | undefined>();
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
      for (const level of levels) await sideBySide(level, (entry) => this.#openFolder(entry));
      stale = (await sideBySide(files, async (entry) => ((await this.#isCurrent(entry)) ? [] : [entry]))).flat();
      await this.#writeFiles(stale);
      // Links come last, so that nothing is ever written through one.
      await sideBySide(
        entries.filter((entry) => entry.type === "symlink"),
        (entry) => this.#writeLink(entry),
      );
    } catch (error) {
      await this.#closeFolders(levels).catch(() => {});
      throw error;
    }
    await (levels.length > 0 ? this.#closeFolders(levels) : this.#target.sync(this.#root));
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

  async #look(entry: Entry): Promise<FileInfo | undefined> {
    if (entry.path !== "" && this.#fresh.has(parentOf(entry.path))) return undefined;
    return this.#target.stat(this.#pathOf(entry));
  }

  #sourceMode({ type, mode }: Entry): number {
    const { preserve, distrust } = this.#options;
    if (distrust) return (mode & 0o777) | (type === "directory" ? 0o700 : 0);
    // A file that is setuid to someone else would otherwise become setuid to the agent's user, usually root.
    return preserve || type === "directory" ? mode : mode & 0o777;
  }

  /** What the entry must have, whether or not it exists. */
  #wanted(entry: Entry): Attributes {
    const { attributes: { mode, uid, gid } = {}, preserve } = this.#options;
    const source: Attributes = preserve ? { mode: this.#sourceMode(entry), uid: entry.uid, gid: entry.gid } : {};
    const modes = { file: mode ?? source.mode, directory: source.mode, symlink: undefined };
    return { mode: modes[entry.type], uid: uid ?? source.uid, gid: gid ?? source.gid };
  }

  /**
   * Sees that a folder exists and can be written in. A new one gets its mode at once, for if this
   * transfer is cut short, the next will leave the mode as it finds it.
   */
  async #openFolder(entry: Entry): Promise<void> {
    const [path, found] = [this.#pathOf(entry), await this.#look(entry)];
    const old = found?.type === "directory" ? found : undefined;
    if (old === undefined) {
      if (found?.type === "symlink" && this.#options.distrust) await this.#target.unlink(path);
      else if (found)
        throw invalid(
          `cannot make the folder ${pathOf(path)}: a ${found.type === "symlink" ? "link" : "file"} is in its place`,
        );
      await this.#target.makeFolder(path, { mode: this.#sourceMode(entry) | ownerOnly });
      this.#fresh.add(entry.path);
      this.#changed = true;
    } else if (isLocked(old)) {
      // If it is another user's, the write that fails says so better.
      await this.#target.setAttributes(path, { mode: old.mode | ownerOnly }).catch(() => {});
    }
    this.#opened.set(entry, old);
  }

  /** Deepest first, and only at the end: a folder's own mode or owner may shut its writer out. */
  async #closeFolders(levels: readonly Entry[][]): Promise<void> {
    for (const level of levels.toReversed()) {
      await sideBySide(
        level.filter((entry) => this.#opened.has(entry)),
        (entry) => this.#closeFolder(entry),
      );
    }
  }

  async #closeFolder(entry: Entry): Promise<void> {
    const [path, old] = [this.#pathOf(entry), this.#opened.get(entry)];
    // Once for all of the names in it. Even if none is new, an earlier transfer may have broken off before this point.
    await this.#target.sync(path);
    const lacking = ownerOnly & ~this.#sourceMode(entry);
    if (old && isLocked(old)) {
      await this.#target.setAttributes(path, { mode: old.mode }).catch(() => {});
    } else if (!old && lacking !== 0) {
      const made = await this.#target.stat(path);
      await this.#target.setAttributes(path, { mode: made && made.mode & ~lacking });
    }
    await this.#adjust(entry, old);
  }

  /** Whether the file has its content already. If so it is given its attributes. */
  async #isCurrent(entry: FileEntry): Promise<boolean> {
    const old = await this.#look(entry);
    const comparable = old?.type === "file" && old.size === entry.size;
    const hash = comparable && (await this.#target.hash(this.#pathOf(entry)).catch(() => undefined));
    if (hash === entry.sha256) await this.#adjust(entry, old);
    return hash === entry.sha256;
  }

  /** `old` is nothing for what was made just now. */
  async #adjust(entry: Entry, old: FileInfo | undefined): Promise<void> {
    const wanted = this.#wanted(entry);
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
        ...this.#wanted(entry),
        newMode: this.#sourceMode(entry),
        sparse: entry.sparse === true,
        inPlace,
      };
      if ((await this.#target.write(this.#pathOf(entry), counted(), options)).inPlace) this.#inPlace++;
    };

    const writeGroup = async (group: readonly [FileEntry, ...FileEntry[]]): Promise<void> => {
      const [{ pack, sha256, size }] = group;
      if (pack === undefined) return write(group[0], this.#fileClient.fetch(sha256, 0, size));
      const start = group.reduce((least, { offset = 0 }) => Math.min(least, offset), Number.POSITIVE_INFINITY);
      const end = group.reduce((most, { offset = 0, size }) => Math.max(most, offset + size), 0);
      const bytes = await gather(this.#fileClient.fetch(pack, start, end - start), end - start);
      if (bytes === undefined) throw new MusterError("DATA_LOSS", "the file service sent more than it was asked for");
      await sideBySide(group, (entry) =>
        write(entry, [bytes.subarray((entry.offset ?? 0) - start).subarray(0, entry.size)]),
      );
    };

    // The file service drops a damaged content when it is fetched. So all are fetched, and the next push mends them all.
    let damage: unknown;
    for (const group of groupBy(stale, (entry) => entry.pack ?? entry)) {
      await writeGroup(group).catch((error: unknown) => {
        if (this.#options.distrust || !hasCode(error, "DATA_LOSS")) throw damage ?? error;
        damage ??= error;
      });
    }
    if (damage) throw damage;
  }

  async #writeLink(entry: Entry & { type: "symlink" }): Promise<void> {
    const [path, old] = [this.#pathOf(entry), await this.#look(entry)];
    if (old?.type === "directory") throw invalid(`cannot make the link ${pathOf(path)}: a folder is in its place`);
    const same = old?.type === "symlink" && (await this.#target.readLink(path)) === entry.target;
    if (!same) await this.#target.writeLink(path, entry.target);
    this.#changed ||= !same;
    await this.#adjust(entry, same ? old : undefined);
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
