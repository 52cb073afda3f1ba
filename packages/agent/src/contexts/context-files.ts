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

/** The memory that the listings under way may take together. It is room for a million short names. */
const maxListedBytes = 64 * 1024 * 1024;
const bytesPerName = 40;
/** One step of a path, and no way up or across. */
const fileName = /^(?!\.\.?$)[^/\0]+$/;

/** The files of a context, for one run. */
export class ContextFiles implements FileSystem {
  readonly #link: ContextConnection;
  readonly #resolve: (path: string) => string;
  readonly #signal: AbortSignal;
  #listedBytes = 0;

  constructor(link: ContextConnection, resolve: (path: string) => string, signal: AbortSignal) {
    this.#link = link;
    this.#resolve = resolve;
    this.#signal = signal;
    // Every call under way listens, and a transfer keeps many under way.
    setMaxListeners(0, signal);
  }

  stat(path: string | Location, { follow } = { follow: true }): Promise<FileInfo | undefined> {
    return this.#look("look at", path, "files.look", { plain: typeof path === "string", follow }, (value) => {
      if (value === null) return undefined;
      const { type, size, mode, uid, gid, modifiedMs, sparse } = asObject(value);
      return {
        type: asOneOf(type, ["file", "directory", "symlink", "other"]),
        size: asCount(size),
        mode: asCount(mode, 0o7777),
        uid: asId(uid),
        gid: asId(gid),
        modifiedMs: asNumber(modifiedMs),
        sparse: sparse === true,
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
    return this.#look("read", path, "files.sha256", { length }, (value) => asText(value, 64, /^[0-9a-f]{64}$/));
  }

  async write(path: string | Location, data: Chunks, options: WriteOptions = {}): Promise<Written> {
    return { inPlace: (await this.#change("write", path, "replace.write", options, data)) === true };
  }

  async sync(path: string | Location): Promise<void> {
    await this.#change("sync", path, "files.sync", {});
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
    await this.#change("make the folder", path, "files.make_folder", { parents, mode });
  }

  readLink(path: Location): Promise<string> {
    return this.#look("read the link", path, "files.read_link", {}, asText);
  }

  async writeLink(path: Location, target: string): Promise<void> {
    await this.#change("write the link", path, "replace.write_link", { target });
  }

  async unlink(path: Location): Promise<void> {
    await this.#change("remove", path, "files.unlink", {});
  }

  async setAttributes(path: string | Location, { mode, uid, gid }: Attributes): Promise<void> {
    await this.#change("set the owner or the mode of", path, "files.set_attributes", { mode, uid, gid });
  }

  async idOf(kind: "user" | "group", name: string): Promise<number> {
    const id = await unlessAborted(this.#link.start("files.id_of", { kind, name }).result, this.#signal);
    if (id === null) throw new MusterError("NOT_FOUND", `there is no ${kind} ${quote(name)}`);
    return asId(id);
  }

  /** What changes nothing can be walked away from when the run is stopped. */
  async #look<Value>(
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

  /** A change is waited for even when it is called off, so that by then it has either happened or left no trace. */
  async #change(verb: string, path: string | Location, op: string, args: object, data?: Chunks): Promise<unknown> {
    const exchange = this.#start(op, path, args);
    cancelOnAbort(this.#link, exchange, this.#signal);
    let dataFailure: unknown;
    try {
      for await (const chunk of data ?? []) if (!(await exchange.send(chunk))) break;
      if (data) exchange.endData();
    } catch (cause) {
      dataFailure = cause;
      cancelOnAbort(this.#link, exchange, AbortSignal.abort());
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
    return this.#link.start(op, { ...args, ...this.#absolute(path) });
  }

  #absolute(given: string | Location): Location {
    const { root, path } = toLocation(given);
    return { root: this.#resolve(root), path };
  }

  #failure(verb: string, path: string | Location, cause: unknown): unknown {
    if (cause instanceof ContextLost) return cause;
    if (this.#signal.aborted) return this.#signal.reason;
    // A failure of the data's source keeps its code.
    const code = cause instanceof MusterError ? cause.code : "INVALID_ARGUMENT";
    return new MusterError(code, `cannot ${verb} ${pathOf(this.#absolute(path))}: ${describeError(cause)}`, { cause });
  }
}
