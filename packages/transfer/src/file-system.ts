export type Chunks = AsyncIterable<Buffer> | Iterable<Buffer>;

export interface FileInfo {
  readonly type: "file" | "directory" | "symlink" | "other";
  readonly size: number;
  /** The permission bits alone. */
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  readonly modifiedMs: number;
}

/** What is absent is left as it is. */
export interface Attributes {
  readonly mode?: number | undefined;
  readonly uid?: number | undefined;
  readonly gid?: number | undefined;
}

/** Attributes that are absent are those of the regular file that is replaced. */
export interface WriteOptions extends Attributes {
  /** The mode if there is neither `mode` nor a file to take it from. Default: 0666 less the umask. */
  readonly newMode?: number | undefined;
  readonly makeParents?: boolean | undefined;
  /** Whether a symbolic link at the path is written through, which is the default, or replaced. */
  readonly follow?: boolean | undefined;
}

/**
 * The files of one machine, as one user sees them. Many calls may be under way at once.
 *
 * A name that is not UTF-8 is spelled as in Python's "surrogateescape": each stray byte B is the
 * lone surrogate U+DC00 + B. A failure is a MusterError like "cannot read PATH: permission denied".
 */
export interface FileSystem {
  /** Nothing if there is no such file. `follow` is true by default. */
  stat(path: string, options?: { readonly follow: boolean }): Promise<FileInfo | undefined>;
  /** Regular files only. */
  read(path: string): AsyncIterable<Buffer>;
  /** The SHA-256 of a regular file, or of its first `length` bytes, worked out where the file is. */
  hash(path: string, length?: number): Promise<string>;
  /** Replaces a file at one stroke, by rename. If anything fails, `data` included, the old file stays. */
  write(path: string, data: Chunks, options?: WriteOptions): Promise<void>;
  /** The names in a folder, in no order. */
  list(path: string): Promise<string[]>;
  /** With `parents`, also those above it, and it may exist already. */
  makeFolder(path: string, options?: { readonly parents?: boolean; readonly mode?: number }): Promise<void>;
  readLink(path: string): Promise<string>;
  /** Puts a symbolic link in place at one stroke, over any file or link. */
  writeLink(path: string, target: string): Promise<void>;
  /** Removes a file or a link. */
  unlink(path: string): Promise<void>;
  /** Sets the owner of the path itself, link or not, and then its mode, if it is not a link. */
  setAttributes(path: string, attributes: Attributes): Promise<void>;
  /** The number of a user or a group there. Throws if it has none by that name. */
  idOf(kind: "user" | "group", name: string): Promise<number>;
}
