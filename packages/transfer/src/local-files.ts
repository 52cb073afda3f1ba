import { execFile } from "node:child_process";
import { closeSync, constants, fstatSync, readSync, type Stats } from "node:fs";
import * as fs from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { describeError, quote } from "@muster/base";
import { childEnvironment, hasCode, limits, MusterError } from "@muster/protocol";
import { blocking } from "./blocking-calls.ts";
import { largePieceBytes, sha256OfChunks, slice } from "./chunks.ts";
import { createFiles } from "./create-files.ts";
import type { Attributes, Chunks, FileInfo, FileSystem, NewFile, WriteOptions, Written } from "./file-system.ts";
import { type Location, pathOf, toLocation, under } from "./location.ts";
import { toBytes, toName } from "./names.ts";
import { OpenFolders } from "./open-folders.ts";
import type { DirectoryEntry } from "./path-walk.ts";
import { setAttributes } from "./set-attributes.ts";
import { type WriteFileOptions, writeFile, writeLink } from "./write-file.ts";

export interface LocalFilesOptions extends Pick<WriteFileOptions, "signal" | "onTempFile"> {
  /** Makes a path absolute. Default: from the process's working folder. */
  readonly resolve?: (path: string) => string;
}

/** The files of this machine, as this process's user sees them. */
export class LocalFiles implements FileSystem {
  readonly #options: LocalFilesOptions;
  readonly #folders = new OpenFolders();

  constructor(options: LocalFilesOptions = {}) {
    this.#options = options;
  }

  stat(path: string | Location, { follow } = { follow: true }): Promise<FileInfo | undefined> {
    return this.#withErrorContext("look at", path, async (location) => {
      const statting =
        typeof path === "string"
          ? (follow ? fs.stat : fs.lstat)(toBytes(location.root))
          : this.#folders.use(location, ({ folder, name }) => folder.stat(name));
      const info = await statting.catch((error: unknown) => {
        if (!hasCode(error, "ENOENT", "ENOTDIR")) throw error;
      });
      return info ? describe(info) : undefined;
    });
  }

  read(path: string | Location): AsyncGenerator<Buffer> {
    return this.#read(path, (bytes) => Buffer.allocUnsafe(Math.min(bytes, largePieceBytes)));
  }

  hash(path: string | Location, length = Number.POSITIVE_INFINITY): Promise<string> {
    // One buffer is being hashed while the other is filled.
    let [current, spare]: (Buffer | undefined)[] = [];
    const nextBuffer = (bytes: number): Buffer => {
      [current, spare] = [spare ?? Buffer.allocUnsafe(Math.min(bytes, largePieceBytes)), current];
      return current;
    };
    return sha256OfChunks(slice(this.#read(path, nextBuffer), 0, length, largePieceBytes));
  }

  createFiles(root: string, files: readonly NewFile[]): Promise<ReadonlySet<string>> {
    return createFiles(this.#absolute(root).root, files, this.#options);
  }

  write(path: string | Location, data: Chunks, options: WriteOptions = {}): Promise<Written> {
    return this.#withErrorContext("write", path, async (location) => {
      let foundFolder = false;
      const write = (entry: DirectoryEntry): Promise<Written> => {
        foundFolder = true;
        return writeFile(entry, data, { ...options, ...this.#options });
      };
      return this.#folders.use(location, write, { makeParents: options.makeParents ?? false }).catch((error) => {
        throw !foundFolder && hasCode(error, "ENOENT")
          ? new Error(`there is no folder ${dirname(pathOf(location))}`)
          : error;
      });
    });
  }

  sync(path: string | Location): Promise<void> {
    return this.#inFolder("sync", path, async ({ folder, name }) => {
      await folder.sync(name);
      await folder.sync();
    });
  }

  list(path: string | Location): Promise<string[]> {
    return this.#withErrorContext("list", path, (location) =>
      this.#folders.use(under(location, "."), async ({ folder }) =>
        (await fs.readdir(folder.at("."), "buffer")).map(toName),
      ),
    );
  }

  makeFolder(path: string | Location, { parents, mode }: { parents?: boolean; mode?: number } = {}): Promise<void> {
    const make = async ({ folder, name }: DirectoryEntry): Promise<void> => {
      await fs.mkdir(folder.at(name), mode).catch(async (error: unknown) => {
        if (!parents || !(await folder.stat(name))?.isDirectory()) throw error;
      });
      if (parents) await folder.sync();
    };
    return this.#withErrorContext("make the folder", path, (location) =>
      this.#folders.use(location, make, { makeParents: parents ?? false }),
    );
  }

  readLink(path: Location): Promise<string> {
    return this.#inFolder("read the link", path, async ({ folder, name }) =>
      toName(await fs.readlink(folder.at(name), "buffer")),
    );
  }

  writeLink(path: Location, target: string): Promise<void> {
    return this.#inFolder("write the link", path, (entry) => writeLink(entry, target, this.#options.onTempFile));
  }

  unlink(path: Location): Promise<void> {
    return this.#inFolder("remove", path, ({ folder, name }) => fs.unlink(folder.at(name)));
  }

  removeFolder(path: Location): Promise<void> {
    return this.#inFolder("remove", path, ({ folder, name }) => fs.rmdir(folder.at(name)));
  }

  realPath(path: string): Promise<string> {
    return this.#inFolder("look at", path, async ({ folder, name }) => join(folder.path, name));
  }

  setAttributes(path: string | Location, attributes: Attributes): Promise<void> {
    return this.#inFolder("set the owner or the mode of", path, (entry) => setAttributes(entry, attributes));
  }

  async idOf(kind: "user" | "group", name: string): Promise<number> {
    // getent asks the directory services too, which reading /etc/passwd would not.
    const found = await promisify(execFile)("getent", [kind === "user" ? "passwd" : "group", "--", name], {
      env: childEnvironment(),
    }).catch(() => undefined);
    const id = found?.stdout.split(":")[2];
    if (id === undefined) throw new MusterError("NOT_FOUND", `there is no ${kind} ${quote(name)}`);
    return Number(id);
  }

  /** Reads one buffer ahead of the caller. `nextBuffer` is told how large a buffer is worth having. */
  async *#read(path: string | Location, nextBuffer: (bytes: number) => Buffer): AsyncGenerator<Buffer> {
    const opened = await this.#inFolder("read", path, async (entry) => {
      const whole = (await entry.folder.isOnLocalDisk()) && (await blocking(() => readNowIfSmall(entry)));
      return whole || entry.folder.openFile(entry.name, constants.O_RDONLY);
    });
    if (Buffer.isBuffer(opened)) return yield* opened.length > 0 ? [opened] : [];
    const { file, info } = opened;
    const readNext = () => {
      // The size is only a hint: a file may grow, and those in /proc claim to be empty.
      const reading = file.read(nextBuffer(Math.max(info.size, 4096)));
      reading.catch(() => {});
      return reading;
    };
    try {
      for (let reading = readNext(); ; ) {
        const { buffer, bytesRead } = await reading;
        this.#options.signal?.throwIfAborted();
        if (bytesRead === 0) return;
        reading = readNext();
        yield buffer.subarray(0, bytesRead);
      }
    } catch (cause) {
      throw this.#failure("read", path, cause);
    } finally {
      await file.close();
    }
  }

  #inFolder<Result>(
    verb: string,
    path: string | Location,
    work: (entry: DirectoryEntry) => Promise<Result>,
  ): Promise<Result> {
    return this.#withErrorContext(verb, path, (location) => this.#folders.use(location, work));
  }

  async #withErrorContext<Result>(
    verb: string,
    path: string | Location,
    work: (absolute: Location) => Promise<Result>,
  ) {
    try {
      this.#options.signal?.throwIfAborted();
      return await work(this.#absolute(path));
    } catch (cause) {
      throw this.#failure(verb, path, cause);
    }
  }

  #absolute(given: string | Location): Location {
    const { root, path } = toLocation(given);
    return { root: (this.#options.resolve ?? resolve)(root), path };
  }

  #failure(verb: string, path: string | Location, cause: unknown): unknown {
    if (this.#options.signal?.aborted) return this.#options.signal.reason;
    // If the source of the data failed, its error code is kept.
    const code = cause instanceof MusterError ? cause.code : "INVALID_ARGUMENT";
    return new MusterError(code, `cannot ${verb} ${pathOf(this.#absolute(path))}: ${describeError(cause)}`, { cause });
  }
}

/** Returns undefined for whatever is not a small, regular file, or cannot be read. */
function readNowIfSmall({ folder, name }: DirectoryEntry): Buffer | undefined {
  let fd: number | undefined;
  try {
    fd = folder.openSync(name, constants.O_RDONLY);
    const info = fstatSync(fd);
    if (!info.isFile() || info.size > limits.chunkBytes) return undefined;
    // One more byte shows whether the size is true.
    const buffer = Buffer.allocUnsafe(info.size + 1);
    return readSync(fd, buffer) === info.size ? buffer.subarray(0, info.size) : undefined;
  } catch {
    return undefined;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

function describe(info: Stats): FileInfo {
  const { size, mode, uid, gid, mtimeMs, blocks, dev } = info;
  const type = info.isFile() ? "file" : info.isDirectory() ? "directory" : info.isSymbolicLink() ? "symlink" : "other";
  // A file of one block or less may be stored in its inode, and so take no block without being sparse.
  return {
    type,
    size,
    mode: mode & 0o7777,
    uid,
    gid,
    modifiedMs: mtimeMs,
    sparse: size > 4096 && blocks * 512 < size,
    device: dev,
  };
}
