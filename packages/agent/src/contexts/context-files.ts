import { setMaxListeners } from "node:events";
import { describeError, quote } from "@muster/base";
import { MusterError } from "@muster/protocol";
import {
  type Attributes,
  type Chunks,
  type FileInfo,
  type FileSystem,
  type Location,
  pathOf,
  toLocation,
  type WriteOptions,
  type Written,
} from "@muster/transfer";
import { cancelOnAbort } from "./wire/cancel-on-abort.ts";
import type { ContextConnection } from "./wire/connection.ts";
import { ContextLost } from "./wire/errors.ts";
import { asCount, asId, asList, asNumber, asObject, asOneOf, asText, parseJson } from "./wire/validate.ts";
import { unlessAborted } from "./wire/waiting.ts";

/** The memory that all concurrent listings may take together. This is enough for a million short names. */
const maxListedBytes = 64 * 1024 * 1024;
const bytesPerName = 40;
/** A single name in a path: no slash, and neither `.` nor `..`. */
const fileName = /^(?!\.\.?$)[^/\0]+$/;

/** The files of a context, for one run. */
export class ContextFiles implements FileSystem {
  readonly #connection: ContextConnection;
  readonly #resolve: (path: string) => string;
  readonly #signal: AbortSignal;
  #listedBytes = 0;

  constructor(connection: ContextConnection, resolve: (path: string) => string, signal: AbortSignal) {
    this.#connection = connection;
    this.#resolve = resolve;
    this.#signal = signal;
    // Every call adds a listener to the signal, and a transfer has many calls under way.
    setMaxListeners(0, signal);
  }

  stat(path: string | Location, { follow } = { follow: true }): Promise<FileInfo | undefined> {
    return this.#query("look at", path, "files.file_info", { plain: typeof path === "string", follow }, (value) => {
      if (value === null) return undefined;
      const { type, size, mode, uid, gid, modifiedMs, sparse, device } = asObject(value);
      return {
        type: asOneOf(type, ["file", "directory", "symlink", "other"]),
        size: asCount(size),
        mode: asCount(mode, 0o7777),
        uid: asId(uid),
        gid: asId(gid),
        modifiedMs: asNumber(modifiedMs),
        sparse: sparse === true,
        device: asNumber(device),
      };
    });
  }

  async *read(path: string | Location): AsyncGenerator<Buffer> {
    try {
      yield* this.#download("files.read", path);
    } catch (cause) {
      throw this.#failure("read", path, cause);
    }
  }

  hash(path: string | Location, length?: number): Promise<string> {
    return this.#query("read", path, "files.sha256", { length }, (value) => asText(value, 64, /^[0-9a-f]{64}$/));
  }

  async write(path: string | Location, data: Chunks, options: WriteOptions = {}): Promise<Written> {
    return { inPlace: (await this.#mutate("write", path, "replace.write", options, data)) === true };
  }

  async sync(path: string | Location): Promise<void> {
    await this.#mutate("sync", path, "files.sync", {});
  }

  async list(path: string | Location): Promise<string[]> {
    const names: string[] = [];
    let bytes = 0;
    try {
      for await (const batch of this.#download("files.list_folder", path)) {
        const before = names.length;
        for (const name of asList(parseJson(batch))) names.push(asText(name, 1024, fileName));
        const addedBytes = batch.length + (names.length - before) * bytesPerName;
        bytes += addedBytes;
        this.#listedBytes += addedBytes;
        if (this.#listedBytes > maxListedBytes) throw new Error("it holds too many names");
      }
      return names;
    } catch (cause) {
      throw this.#failure("list", path, cause);
    } finally {
      this.#listedBytes -= bytes;
    }
  }

  async makeFolder(
    path: string | Location,
    { parents, mode }: { parents?: boolean; mode?: number } = {},
  ): Promise<void> {
    await this.#mutate("make the folder", path, "files.make_folder", { parents, mode });
  }

  readLink(path: Location): Promise<string> {
    return this.#query("read the link", path, "files.read_link", {}, asText);
  }

  async writeLink(path: Location, target: string): Promise<void> {
    await this.#mutate("write the link", path, "replace.write_link", { target });
  }

  async unlink(path: Location): Promise<void> {
    await this.#mutate("remove", path, "files.unlink", {});
  }

  async removeFolder(path: Location): Promise<void> {
    await this.#mutate("remove", path, "files.remove_folder", {});
  }

  realPath(path: string): Promise<string> {
    return this.#query("look at", path, "files.real_path", {}, (value) => asText(value, 4096, /^\/[^\0]*$/));
  }

  async setAttributes(path: string | Location, { mode, uid, gid }: Attributes): Promise<void> {
    await this.#mutate("set the owner or the mode of", path, "files.set_attributes", { mode, uid, gid });
  }

  async idOf(kind: "user" | "group", name: string): Promise<number> {
    const id = await unlessAborted(this.#connection.start("files.id_of", { kind, name }).result, this.#signal);
    if (id === null) throw new MusterError("NOT_FOUND", `there is no ${kind} ${quote(name)}`);
    return asId(id);
  }

  /** For operations that change nothing. If the run is stopped, they are abandoned without waiting. */
  async #query<Value>(
    verb: string,
    path: string | Location,
    op: string,
    args: object,
    check: (value: unknown) => Value,
  ) {
    const exchange = this.#start(op, path, args);
    try {
      return check(await unlessAborted(exchange.result, this.#signal));
    } catch (cause) {
      exchange.cancel();
      throw this.#failure(verb, path, cause);
    }
  }

  async *#download(op: string, path: string | Location): AsyncGenerator<Buffer> {
    const exchange = this.#start(op, path, {});
    try {
      for await (const { payload } of exchange.receive(this.#signal)) yield payload;
      await exchange.result;
    } finally {
      exchange.cancel();
    }
  }

  /**
   * For operations that change something. Even if the run is stopped, this waits for the result, so that the change has
   * either happened or left no trace.
   */
  async #mutate(verb: string, path: string | Location, op: string, args: object, data?: Chunks): Promise<unknown> {
    const exchange = this.#start(op, path, args);
    cancelOnAbort(this.#connection, exchange, this.#signal);
    let dataFailure: unknown;
    try {
      for await (const chunk of data ?? []) if (!(await exchange.send(chunk))) break;
      if (data) exchange.endData();
    } catch (cause) {
      dataFailure = cause;
      cancelOnAbort(this.#connection, exchange, AbortSignal.abort());
    }
    try {
      const value = await exchange.result;
      if (dataFailure) throw dataFailure;
      return value;
    } catch (cause) {
      throw this.#failure(verb, path, dataFailure ?? cause);
    }
  }

  #start(op: string, path: string | Location, args: object) {
    this.#signal.throwIfAborted();
    return this.#connection.start(op, { ...args, ...this.#absolute(path) });
  }

  #absolute(given: string | Location): Location {
    const { root, path } = toLocation(given);
    return { root: this.#resolve(root), path };
  }

  #failure(verb: string, path: string | Location, cause: unknown): unknown {
    if (cause instanceof ContextLost) return cause;
    if (this.#signal.aborted) return this.#signal.reason;
    // If the source of the data failed, its error code is kept.
    const code = cause instanceof MusterError ? cause.code : "INVALID_ARGUMENT";
    return new MusterError(code, `cannot ${verb} ${pathOf(this.#absolute(path))}: ${describeError(cause)}`, { cause });
  }
}
