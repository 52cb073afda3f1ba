import { constants } from "node:fs";
import { lstat, open, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { hasCode, limits, MusterError, reasonOf } from "@muster/protocol";
import type { Exit } from "../supervisor/process-record.ts";
import type { Command } from "../supervisor/supervisors.ts";
import type { FileInfo, Host, WriteOptions } from "./host.ts";
import { replaceFile } from "./replace-file.ts";

export interface LocalRun {
  /** The run's folder in the journal. */
  readonly dir: string;
  /** As the job gave them. */
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  readonly signal: AbortSignal;
  supervise(command: Pick<Command, "argv" | "cwd" | "env">): Promise<Exit>;
  /** Records a file outside the journal that must not outlast the run. */
  noteDraft(path: string): void;
}

/** The agent's own machine, as the agent's own user. */
export class LocalHost implements Host {
  readonly #run: LocalRun;

  constructor(run: LocalRun) {
    this.#run = run;
  }

  async spawn(argv: readonly string[]): Promise<Exit> {
    if (argv.some((word) => word.includes("\0")))
      throw new MusterError("INVALID_ARGUMENT", "an argument holds a NUL character");
    let cwd = this.#resolve(".");
    const type = (await this.stat(cwd))?.type;
    if (type !== "directory" && this.#run.cwd !== "") {
      throw new MusterError("NOT_FOUND", `cannot start in ${cwd}: ${type ? "it is not a folder" : "no such folder"}`);
    }
    // A system user often has no home.
    if (type !== "directory") cwd = "/";
    return this.#run.supervise({ argv, cwd, env: { PWD: cwd, ...this.#run.env } });
  }

  async *read(path: string): AsyncGenerator<Buffer> {
    try {
      // Without O_NONBLOCK, opening a named pipe would hang where no timeout can reach it.
      const file = await open(this.#resolve(path), constants.O_RDONLY | constants.O_NONBLOCK);
      try {
        if (!(await file.stat()).isFile()) throw new Error("it is not a regular file");
        for await (const chunk of file.createReadStream({ highWaterMark: limits.chunkBytes, autoClose: false })) {
          this.#run.signal.throwIfAborted();
          yield chunk;
        }
      } finally {
        await file.close();
      }
    } catch (cause) {
      throw this.#failure("read", path, cause);
    }
  }

  async write(path: string, data: AsyncIterable<Buffer> | Iterable<Buffer>, options: WriteOptions = {}): Promise<void> {
    try {
      await replaceFile(this.#resolve(path), data, {
        ...options,
        signal: this.#run.signal,
        onDraft: this.#run.noteDraft,
      });
    } catch (cause) {
      throw this.#failure("write", path, cause);
    }
  }

  async stat(path: string, { follow } = { follow: true }): Promise<FileInfo | undefined> {
    try {
      const info = await (follow ? stat : lstat)(this.#resolve(path));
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
    } catch (cause) {
      if (hasCode(cause, "ENOENT", "ENOTDIR")) return undefined;
      throw this.#failure("look at", path, cause);
    }
  }

  scratch(name: string): string {
    return join(this.#run.dir, `scratch-${name}`);
  }

  #resolve(path: string): string {
    const expand = (text: string): string => text.replace(/^~(?=\/|$)/, homedir);
    return resolve(homedir(), expand(this.#run.cwd), expand(path));
  }

  #failure(verb: string, path: string, cause: unknown): unknown {
    if (this.#run.signal.aborted) return this.#run.signal.reason;
    return new MusterError("FAILED_PRECONDITION", `cannot ${verb} ${this.#resolve(path)}: ${reasonOf(cause)}`, {
      cause,
    });
  }
}
