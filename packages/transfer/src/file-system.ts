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
  /** Whether the file takes less room on disk than its size. */
  readonly sparse: boolean;
  /** Tells one mounted file system from another. */
  readonly device: number;
}

/** An attribute that is absent is left as it is. */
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
  /** Write into the existing file, once all of the data has arrived. A reader may see the file half written. */
  readonly inPlace?: boolean | undefined;
}

/** A small file that does not exist yet. */
export interface NewFile {
  /** As in a Location. */
  readonly path: string;
  readonly data: Buffer;
  readonly options: Attributes & Pick<WriteOptions, "newMode">;
}

export interface Written {
  /** Also true without the option `inPlace`, on a machine that cannot copy the old file's ACL to a new file. */
  readonly inPlace: boolean;
}

/**
 * The files of one machine, as one user sees them. Many calls may be under way at once.
 *
 * A plain path counts as the `root` of a Location. A link in it is followed only if the link belongs to root, to this
 * user, or to the owner of its target. Any other link could be `~ann/app.conf -> /etc/shadow`, planted for root to
 * follow.
 *
 * A name that is not UTF-8 is spelled as in Python's "surrogateescape": each invalid byte B becomes the lone surrogate
 * U+DC00 + B. A failure is a MusterError such as "cannot read PATH: permission denied", whose cause has the system's
 * code.
 */
export interface FileSystem {
  /**
   * Returns undefined if there is no such file. This only reads metadata, so with a plain path it follows any link,
   * unless `follow` is false.
   */
  stat(path: string | Location, options?: { readonly follow: boolean }): Promise<FileInfo | undefined>;
  /** Regular files only. */
  read(path: string | Location): AsyncIterable<Buffer>;
  /** The SHA-256 of a regular file, or of its first `length` bytes, worked out where the file is. */
  hash(path: string | Location, length?: number): Promise<string>;
  /**
   * Puts a file in place by a rename. The new file keeps the old file's owner, mode, ACL and extended attributes, and
   * the write is refused if a rename would lose something. If anything fails, even reading `data`, the old file stays.
   */
  write(path: string | Location, data: Chunks, options?: WriteOptions): Promise<Written>;
  /**
   * Does what `write` would for many files, in less time. It may leave out any of them, as it does those that fail, and
   * returns the paths of those that it created.
   */
  createFiles?(root: string, files: readonly NewFile[]): Promise<ReadonlySet<string>>;
  /** Returns once the path, and the folder that names it, are on disk. Until then a crash can undo a new name. */
  sync(path: string | Location): Promise<void>;
  /** The names in a folder, in no order. */
  list(path: string | Location): Promise<string[]>;
  /**
   * With `parents`, also makes the folders above, and accepts an existing folder. The umask or a default ACL limits
   * `mode`.
   */
  makeFolder(path: string | Location, options?: { readonly parents?: boolean; readonly mode?: number }): Promise<void>;
  readLink(path: Location): Promise<string>;
  /** Puts a symbolic link in place atomically, over any file or link. */
  writeLink(path: Location, target: string): Promise<void>;
  /** Removes a file or a link. */
  unlink(path: Location): Promise<void>;
  /** Removes a folder that is empty. */
  removeFolder(path: Location): Promise<void>;
  /** The absolute path, once its links have been followed. Its last name need not exist. */
  realPath(path: string): Promise<string>;
  /** Sets the owner, and then the mode unless it is a link. */
  setAttributes(path: string | Location, attributes: Attributes): Promise<void>;
  /** The id of a user or a group on that machine. Throws if there is none of that name. */
  idOf(kind: "user" | "group", name: string): Promise<number>;
}
