import { closeSync, constants, open, openSync, readlinkSync, type Stats } from "node:fs";
import * as fs from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { unlessMissing } from "@muster/base";
import { hasCode } from "@muster/protocol";
import { isOnLocalDisk } from "./blocking-calls.ts";
import { toBytes } from "./names.ts";

const { O_DIRECTORY, O_NOCTTY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = constants;
/** Opens a folder that may be entered but not listed. Node does not name it. */
const O_PATH = 0o10000000;

const openDescriptor = promisify(open);

/** Node has no `openat`, but on Linux a path through /proc/self/fd does the same. Elsewhere, paths have to do. */
const byDescriptor = process.platform === "linux";

/**
 * An open folder. Names are looked up in this folder even if its path has since been changed to lead elsewhere, and a
 * name that is a link is not followed.
 */
export class Folder {
  /** The path by which the folder was opened. */
  readonly path: string;
  readonly #fd: number;
  /**
   * Set for a folder in /proc. Only the kernel can follow a link such as /proc/1/root, and nobody can plant one there.
   */
  followsLinks = false;
  #appendOnly: Promise<boolean> | undefined;
  #onLocalDisk: Promise<boolean> | undefined;

  private constructor(path: string, fd: number) {
    this.path = path;
    this.#fd = fd;
  }

  static async root(): Promise<Folder> {
    return new Folder("/", await openDescriptor("/", byDescriptor ? O_PATH : O_RDONLY));
  }

  /** The path to give a system call for this name in this folder. */
  at(name: string): Buffer {
    return toBytes(`${byDescriptor ? `/proc/self/fd/${this.#fd}` : this.path}/${name}`);
  }

  /** The path by which a child process finds this folder, on Linux. */
  get pathForChildren(): string {
    return `/proc/${readlinkSync("/proc/self")}/fd/${this.#fd}/.`;
  }

  /** If so, quick calls in it may block: see blocking-calls.ts. */
  isOnLocalDisk(): Promise<boolean> {
    this.#onLocalDisk ??= isOnLocalDisk(this.at("."));
    return this.#onLocalDisk;
  }

  async openFolder(name: string): Promise<Folder> {
    const flags = (byDescriptor ? O_PATH : O_RDONLY) | O_DIRECTORY | this.#noFollow;
    return new Folder(join(this.path, name), await openDescriptor(this.at(name), flags));
  }

  /** Without O_NONBLOCK, opening a named pipe would hang where no timeout can reach it. */
  open(name: string, flags: number, mode?: number): Promise<fs.FileHandle> {
    return fs.open(this.at(name), flags | O_NONBLOCK | O_NOCTTY | this.#noFollow, mode);
  }

  openSync(name: string, flags: number, mode?: number): number {
    return openSync(this.at(name), flags | O_NONBLOCK | O_NOCTTY | this.#noFollow, mode);
  }

  /** Opens a regular file, and nothing else. */
  async openFile(name: string, flags: number): Promise<{ file: fs.FileHandle; info: Stats }> {
    const file = await this.open(name, flags).catch((error: unknown) => {
      if (!hasCode(error, "ELOOP", "ENXIO")) throw error;
    });
    try {
      const info = await file?.stat();
      if (!file || !info?.isFile()) throw new Error("it is not a regular file");
      return { file, info };
    } catch (error) {
      await file?.close();
      throw error;
    }
  }

  stat(name: string): Promise<Stats | undefined> {
    return (this.followsLinks ? fs.stat : fs.lstat)(this.at(name)).catch(unlessMissing);
  }

  /** Skips what cannot be synced: a link, /proc, and what this user cannot open, such as a write-only drop folder. */
  async sync(name = "."): Promise<void> {
    try {
      const file = await this.open(name, O_RDONLY);
      await file.sync().finally(() => file.close());
    } catch (error) {
      if (!hasCode(error, "EACCES", "ELOOP", "EINVAL")) throw error;
    }
  }

  /**
   * Whether the folder is append-only or immutable, so that a temporary file in it could never be removed. Node cannot
   * read those flags, but they are what stops even the folder's owner from setting its times.
   */
  isAppendOnly(): Promise<boolean> {
    this.#appendOnly ??= fs.stat(this.at(".")).then(async ({ uid, atime }) => {
      if (uid !== process.geteuid?.()) return false;
      return hasCode(await fs.utimes(this.at("."), atime, new Date()).catch((error: unknown) => error), "EPERM");
    });
    return this.#appendOnly;
  }

  close(): void {
    closeSync(this.#fd);
  }

  get #noFollow(): number {
    return this.followsLinks ? 0 : O_NOFOLLOW;
  }
}
