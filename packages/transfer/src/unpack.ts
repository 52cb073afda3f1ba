import { invalid, MusterError } from "@muster/protocol";
import { gather, verified } from "./chunks.ts";
import type { Depot } from "./depot.ts";
import type { Attributes, FileInfo, FileSystem } from "./file-system.ts";
import { decodeManifest, type Entry, type FileEntry, largestManifestBytes, parentOf } from "./manifest.ts";
import { type OnProgress, under } from "./pack.ts";
import { sideBySide } from "./side-by-side.ts";

export interface UnpackOptions {
  /** For every file, old or new. The owner is for folders and links too. */
  readonly attributes?: Attributes;
  /** Give everything its source's mode and owner. Without this, what exists keeps its own, and what is new gets only the mode. */
  readonly preserve?: boolean | undefined;
  /**
   * Whether the sender may be hostile. Then no link at the destination is followed, not even at the
   * top, for the sender may have put it there before; and nothing is made setuid or hard to remove.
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
}

/** Makes `root` a copy of what a manifest describes, fetching only what differs. It deletes nothing that is there besides. */
export async function unpack(
  target: FileSystem,
  root: string,
  manifest: string,
  depot: Depot,
  options: UnpackOptions,
): Promise<Unpacked> {
  const bytes = await gather(verified(depot.fetch(manifest), manifest), largestManifestBytes);
  if (bytes === undefined) throw invalid("the list of files is too long");
  return new Unpacking(target, root, depot, options).run(decodeManifest(bytes));
}

class Unpacking {
  readonly #target: FileSystem;
  readonly #root: string;
  readonly #depot: Depot;
  readonly #options: UnpackOptions;
  /** The folders that were made just now, in which there is no need to look. */
  readonly #fresh = new Set<string>();
  #changed = false;

  constructor(target: FileSystem, root: string, depot: Depot, options: UnpackOptions) {
    this.#target = target;
    this.#root = root;
    this.#depot = depot;
    this.#options = options;
  }

  async run(entries: readonly Entry[]): Promise<Unpacked> {
    const before = this.#depot.transferred;
    const levels = groupBy(
      entries.filter(({ type }) => type === "directory"),
      ({ path }) => (path ? path.split("/").length : 0),
    );
    const folders: { entry: Entry; old: FileInfo | undefined }[][] = [];
    for (const level of levels)
      folders.push(await sideBySide(level, async (entry) => ({ entry, old: await this.#makeFolder(entry) })));

    const files = entries.filter((entry) => entry.type === "file");
    const stale = (await sideBySide(files, async (entry) => ((await this.#isCurrent(entry)) ? [] : [entry]))).flat();
    await this.#writeFiles(stale);
    // Links come last, so that nothing is ever written through one.
    await sideBySide(
      entries.filter((entry) => entry.type === "symlink"),
      (entry) => this.#writeLink(entry),
    );
    // Deepest first, and only now: a folder's own mode may shut its writer out.
    for (const level of folders.reverse()) await sideBySide(level, ({ entry, old }) => this.#adjust(entry, old));
    const transferred = this.#depot.transferred - before;
    return { changed: this.#changed || stale.length > 0, files: files.length, written: stale.length, transferred };
  }

  #pathOf({ path }: Entry): string {
    return under(this.#root, path);
  }

  #follows({ path }: Entry): boolean {
    return path === "" && !this.#options.distrust;
  }

  async #look(entry: Entry): Promise<FileInfo | undefined> {
    if (entry.path !== "" && this.#fresh.has(parentOf(entry.path))) return undefined;
    return this.#target.stat(this.#pathOf(entry), { follow: this.#follows(entry) });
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

  /** Returns what was there, if it was a folder. */
  async #makeFolder(entry: Entry): Promise<FileInfo | undefined> {
    const [path, old] = [this.#pathOf(entry), await this.#look(entry)];
    if (old?.type === "directory") return old;
    if (old?.type === "symlink" && this.#options.distrust) await this.#target.unlink(path);
    else if (old)
      throw invalid(`cannot make the folder ${path}: a ${old.type === "symlink" ? "link" : "file"} is in its place`);
    await this.#target.makeFolder(path, { mode: 0o700 });
    this.#fresh.add(entry.path);
    return undefined;
  }

  /** Whether the file has its content already. If so it is given its attributes. */
  async #isCurrent(entry: FileEntry): Promise<boolean> {
    const old = await this.#look(entry);
    const comparable = old?.type === "file" && old.size === entry.size;
    const hash = comparable && (await this.#target.hash(this.#pathOf(entry)).catch(() => undefined));
    if (hash === entry.sha256) await this.#adjust(entry, old);
    return hash === entry.sha256;
  }

  async #adjust(entry: Entry, old: FileInfo | undefined): Promise<void> {
    const wanted = this.#wanted(entry);
    const { mode = old || entry.type === "symlink" ? undefined : this.#sourceMode(entry), uid, gid } = wanted;
    if (old && (mode ?? old.mode) === old.mode && (uid ?? old.uid) === old.uid && (gid ?? old.gid) === old.gid) return;
    this.#changed = true;
    const path = this.#pathOf(entry);
    // Attributes are never set through a link, so where the top is one, its target is reached another way.
    const linked = this.#follows(entry) && (await this.#target.stat(path, { follow: false }))?.type === "symlink";
    if (linked && entry.type === "file") await this.#target.write(path, this.#target.read(path), wanted);
    else if (!linked) await this.#target.setAttributes(path, { mode, uid, gid });
  }

  async #writeFiles(stale: readonly FileEntry[]): Promise<void> {
    const total = stale.reduce((sum, { size }) => sum + size, 0);
    let done = 0;
    const write = (entry: FileEntry, data: AsyncIterable<Buffer> | Buffer[]): Promise<void> => {
      const { onProgress } = this.#options;
      async function* counted(): AsyncGenerator<Buffer> {
        for await (const chunk of verified(data, entry.sha256)) {
          done += chunk.length;
          onProgress?.(done, total);
          yield chunk;
        }
      }
      const options = { ...this.#wanted(entry), newMode: this.#sourceMode(entry), follow: this.#follows(entry) };
      return this.#target.write(this.#pathOf(entry), counted(), options);
    };

    for (const group of groupBy(stale, (entry) => entry.pack ?? entry)) {
      const [{ pack, sha256, size }] = group;
      if (pack === undefined) {
        await write(group[0], this.#depot.fetch(sha256, 0, size));
        continue;
      }
      const start = group.reduce((least, { offset = 0 }) => Math.min(least, offset), Number.POSITIVE_INFINITY);
      const end = group.reduce((most, { offset = 0, size }) => Math.max(most, offset + size), 0);
      const bytes = await gather(this.#depot.fetch(pack, start, end - start), end - start);
      if (bytes === undefined) throw new MusterError("DATA_LOSS", "the file service sent more than it was asked for");
      await sideBySide(group, (entry) =>
        write(entry, [bytes.subarray((entry.offset ?? 0) - start).subarray(0, entry.size)]),
      );
    }
  }

  async #writeLink(entry: Entry & { type: "symlink" }): Promise<void> {
    const [path, old] = [this.#pathOf(entry), await this.#look(entry)];
    const same = old?.type === "symlink" && (await this.#target.readLink(path)) === entry.target;
    if (!same) await this.#target.writeLink(path, entry.target);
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
