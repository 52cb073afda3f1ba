import type { Exit } from "../supervisor/process-record.ts";

export interface FileInfo {
  readonly type: "file" | "directory" | "symlink" | "other";
  readonly size: number;
  /** The permission bits alone. */
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  readonly modifiedMs: number;
}

export interface WriteOptions {
  /** Default: that of the file that is replaced, else `newMode`. */
  readonly mode?: number | undefined;
  /** Default: 0666 less the umask. */
  readonly newMode?: number | undefined;
  readonly makeParents?: boolean | undefined;
}

/**
 * The place where one run happens. Functions touch a machine through this alone. Relative paths
 * start from the run's working folder, and everything stops when the run is stopped.
 */
export interface Host {
  /** Runs a program to its end, with the run's folder and environment. What it writes is the run's output. */
  spawn(argv: readonly string[]): Promise<Exit>;
  read(path: string): AsyncIterable<Buffer>;
  /** Replaces a file at one stroke, keeping its owner. If anything fails, the old file stays. */
  write(path: string, data: AsyncIterable<Buffer> | Iterable<Buffer>, options?: WriteOptions): Promise<void>;
  /** Nothing if there is no such file. */
  stat(path: string, options?: { readonly follow: boolean }): Promise<FileInfo | undefined>;
  /** A path for a private file that is removed with the run. */
  scratch(name: string): string;
}
