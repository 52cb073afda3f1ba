import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { constants } from "node:fs";
import * as fs from "node:fs/promises";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { hasCode, limits, MusterError, quote, reasonOf } from "@muster/protocol";
import { slice } from "./chunks.ts";
import type { Attributes, Chunks, FileInfo, FileSystem, WriteOptions } from "./file-system.ts";
import { toBytes, toName } from "./names.ts";
import { draftBeside, type ReplaceOptions, replaceFile } from "./replace-file.ts";

export interface LocalFilesOptions extends Pick<ReplaceOptions, "signal" | "onDraft"> {
  /** Makes a path absolute. Default: from the process's working folder. */
  readonly resolve?: (path: string) => string;
}

/** The files of this machine, as this process's user sees them. */
export class LocalFiles implements FileSystem {
  readonly #options: LocalFilesOptions;
  readonly #resolve: (path: string) => string;

  constructor(options: LocalFilesOptions = {}) {
    this.#options = options;
    this.#resolve = options.resolve ?? resolve;
  }

  stat(path: string, { follow } = { follow: true }): Promise<FileInfo | undefined> {
    return this.#attempt("look at", path, async (bytes) => {
      const info = await (follow ? fs.stat : fs.lstat)(bytes).catch((error: unknown) => {
        if (!hasCode(error, "ENOENT", "ENOTDIR")) throw error;
      });
      if (!info) return undefined;
      const type = info.isFile()
        ? "file"
        : info.isDirectory()
          ? "directory"
          : info.isSymbolicLink()
            ? "symlink"
            : "other";
      return {
        type,
        size: info.size,
        mode: info.mode & 0o7777,
        uid: info.uid,
        gid: info.gid,
        modifiedMs: info.mtimeMs,
      };
    });
  }

  async *read(path: string): AsyncGenerator<Buffer> {
    // Without O_NONBLOCK, opening a named pipe would hang where no timeout can reach it.
    const file = await this.#attempt("read", path, (bytes) =>
      fs.open(bytes, constants.O_RDONLY | constants.O_NONBLOCK),
    );
    try {
      const info = await file.stat();
      if (!info.isFile()) throw new Error("it is not a regular file");
      // The size is only a hint: a file may grow, and those in /proc claim to be empty.
      const bufferBytes = Math.min(limits.chunkBytes, Math.max(info.size, 4096));
      for (;;) {
        const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(bufferBytes));
        this.#options.signal?.throwIfAborted();
        if (bytesRead === 0) return;
        yield buffer.subarray(0, bytesRead);
      }
    } catch (cause) {
      throw this.#failure("read", path, cause);
    } finally {
      await file.close();
    }
  }

  async hash(path: string, length = Number.POSITIVE_INFINITY): Promise<string> {
    const hash = createHash("sha256");
    for await (const chunk of slice(this.read(path), 0, length)) hash.update(chunk);
    return hash.digest("hex");
  }

  write(path: string, data: Chunks, options: WriteOptions = {}): Promise<void> {
    return this.#attempt("write", path, () => replaceFile(this.#resolve(path), data, { ...options, ...this.#options }));
  }

  list(path: string): Promise<string[]> {
    return this.#attempt("list", path, async (bytes) => (await fs.readdir(bytes, "buffer")).map(toName));
  }

  makeFolder(
    path: string,
    { parents, mode }: { readonly parents?: boolean; readonly mode?: number } = {},
  ): Promise<void> {
    return this.#attempt(
      "make the folder",
      path,
      async (bytes) => void (await fs.mkdir(bytes, { recursive: parents ?? false, mode })),
    );
  }

  readLink(path: string): Promise<string> {
    return this.#attempt("read the link", path, async (bytes) => toName(await fs.readlink(bytes, "buffer")));
  }

  writeLink(path: string, target: string): Promise<void> {
    return this.#attempt("write the link", path, async (bytes) => {
      const draft = toBytes(draftBeside(this.#resolve(path)));
      await fs.symlink(toBytes(target), draft);
      await fs.rename(draft, bytes).catch(async (error: unknown) => {
        await fs.unlink(draft);
        throw error;
      });
    });
  }

  unlink(path: string): Promise<void> {
    return this.#attempt("remove", path, fs.unlink);
  }

  setAttributes(path: string, { mode, uid, gid }: Attributes): Promise<void> {
    return this.#attempt("set the owner or the mode of", path, async (bytes) => {
      if (uid !== undefined || gid !== undefined) await fs.lchown(bytes, uid ?? -1, gid ?? -1);
      if (mode !== undefined && !(await fs.lstat(bytes)).isSymbolicLink()) await fs.chmod(bytes, mode);
    });
  }

  async idOf(kind: "user" | "group", name: string): Promise<number> {
    // getent asks the directory services too, which reading /etc/passwd would not.
    const found = await promisify(execFile)("getent", [kind === "user" ? "passwd" : "group", "--", name]).catch(
      () => undefined,
    );
    const id = found?.stdout.split(":")[2];
    if (id === undefined) throw new MusterError("NOT_FOUND", `there is no ${kind} ${quote(name)}`);
    return Number(id);
  }

  async #attempt<Result>(verb: string, path: string, work: (path: Buffer) => Promise<Result>): Promise<Result> {
    try {
      this.#options.signal?.throwIfAborted();
      return await work(toBytes(this.#resolve(path)));
    } catch (cause) {
      throw this.#failure(verb, path, cause);
    }
  }

  #failure(verb: string, path: string, cause: unknown): unknown {
    if (this.#options.signal?.aborted) return this.#options.signal.reason;
    // A failure of the data's source keeps its code.
    const code = cause instanceof MusterError ? cause.code : "INVALID_ARGUMENT";
    return new MusterError(code, `cannot ${verb} ${this.#resolve(path)}: ${reasonOf(cause)}`, { cause });
  }
}
