import type { Location } from "./location.ts";

export type Chunks = AsyncIterable<Buffer> | Iterable<Buffer>;

export interface FileInfo {
  readonly type: "file" | "directory" | "symlink" | "other";
  readonly size: number;
  /** The permission bits alone. */
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  readonly modifiedMs: number;
  /** Whether it takes less room on its disk than its size. */
  readonly sparse: boolean;
}

/** What is absent is left as it is. */
export interface Attributes {
  readonly mode?: number | undefined;
  readonly uid?: number | undefined;
  readonly gid?: number | undefined;
}

/** The attributes are set as `chown` and `chmod` would set them afterwards. */
export interface WriteOptions extends Attributes {
  /** The mode that a new file asks for. The umask, or its folder's default ACL, takes bits away. Default: 0666. */
  readonly newMode?: number | undefined;
  readonly makeParents?: boolean | undefined;
  /** Leave a hole for each block of zeros. */
  readonly sparse?: boolean | undefined;
  /** Write into the file itself, once all of the data has arrived. A reader may see it half written. */
  readonly inPlace?: boolean | undefined;
}

export interface Written {
  /** Also true, unasked, on a machine that has no means to copy the old file's ACL to a new one. */
  readonly inPlace: boolean;
}

/**
 * The files of one machine, as one user sees them. Many calls may be under way at once.
 *
 * A plain path is the `root` of a Location. A link there is followed only if it belongs to root, to this user, or to
 * the owner of what it leads to. Any other could be `~ann/app.conf -> /etc/shadow`, planted for root to come by.
 *
 * A name that is not UTF-8 is spelled as in Python's "surrogateescape": each stray byte B is the
 * lone surrogate U+DC00 + B. A failure is a MusterError like "cannot read PATH: permission denied",
 * whose cause has the system's code.
 */
export interface FileSystem {
  /** Nothing if there is no such file. A plain path is only looked at, so any link is followed, unless `follow` is false. */
  stat(path: string | Location, options?: { readonly follow: boolean }): Promise<FileInfo | undefined>;
  /** Regular files only. */
  read(path: string | Location): AsyncIterable<Buffer>;
  /** The SHA-256 of a regular file, or of its first `length` bytes, worked out where the file is. */
  hash(path: string | Location, length?: number): Promise<string>;
  /**
   * Puts a file in place by rename. It keeps the owner, mode, ACL and extended attributes of the one that it replaces,
   * and is refused where a rename would lose something. If anything fails, `data` included, the old file stays.
   */
  write(path: string | Location, data: Chunks, options?: WriteOptions): Promise<Written>;
  /** Returns once the path, and the folder that names it, are on disk. Until then a crash can undo a new name. */
  sync(path: string | Location): Promise<void>;
  /** The names in a folder, in no order. */
  list(path: string | Location): Promise<string[]>;
  /** With `parents`, also those above it, and it may exist already. The umask or a default ACL applies to `mode`. */
  makeFolder(path: string | Location, options?: { readonly parents?: boolean; readonly mode?: number }): Promise<void>;
  readLink(path: Location): Promise<string>;
  /** Puts a symbolic link in place at one stroke, over any file or link. */
  writeLink(path: Location, target: string): Promise<void>;
  /** Removes a file or a link. */
  unlink(path: Location): Promise<void>;
  /** Sets the owner, and then the mode unless it is a link. */
  setAttributes(path: string | Location, attributes: Attributes): Promise<void>;
  /** The number of a user or a group there. Throws if it has none by that name. */
  idOf(kind: "user" | "group", name: string): Promise<number>;
}
