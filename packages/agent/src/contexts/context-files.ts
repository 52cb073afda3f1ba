import { setMaxListeners } from "node:events";
import { MusterError, quote, reasonOf } from "@muster/protocol";
import type { Attributes, Chunks, FileInfo, FileSystem, WriteOptions } from "@muster/transfer";
import type { Link } from "./link.ts";
import { ContextLost } from "./place.ts";
import { asCount, asId, asList, asNumber, asObject, asOneOf, asText, parseJson } from "./shapes.ts";
import { cancelOnAbort } from "./stopping.ts";
import { unlessAborted } from "./waiting.ts";

/** The memory that the listings under way may take together. It is room for a million short names. */
const maxListedBytes = 64 * 1024 * 1024;
const bytesPerName = 40;
/** One step of a path, and no way up or across. */
const fileName = /^(?!\.\.?$)[^/\0]+$/;

/** The files of a context, for one run. */
export class ContextFiles implements FileSystem {
  readonly #link: Link;
  readonly #resolve: (path: string) => string;
  readonly #signal: AbortSignal;
  #listedBytes = 0;

  constructor(link: Link, resolve: (path: string) => string, signal: AbortSignal) {
    this.#link = link;
    this.#resolve = resolve;
    this.#signal = signal;
    // Every call under way listens, and a transfer keeps many under way.
    setMaxListeners(0, signal);
  }

  stat(path: string, { follow } = { follow: true }): Promise<FileInfo | undefined> {
    return this.#look("look at", path, "files.look", { follow }, (value) => {
      if (value === null) return undefined;
      const { type, size, mode, uid, gid, modifiedMs } = asObject(value);
      return {
        type: asOneOf(type, ["file", "directory", "symlink", "other"]),
        size: asCount(size),
        mode: asCount(mode, 0o7777),
        uid: asId(uid),
        gid: asId(gid),
        modifiedMs: asNumber(modifiedMs),
      };
    });
  }

  async *read(path: string): AsyncGenerator<Buffer> {
    try {
      yield* this.#download("files.read", path);
    } catch (cause) {
      throw this.#failure("read", path, cause);
    }
  }

  hash(path: string, length?: number): Promise<string> {
    return this.#look("read", path, "files.sha256", { length }, (value) => asText(value, 64, /^[0-9a-f]{64}$/));
  }

  write(path: string, data: Chunks, options: WriteOptions = {}): Promise<void> {
    const { mode, uid, gid, newMode, makeParents, follow } = options;
    return this.#change("write", path, "replace.write", { mode, uid, gid, newMode, makeParents, follow }, data);
  }

  async list(path: string): Promise<string[]> {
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

  makeFolder(path: string, { parents, mode }: { parents?: boolean; mode?: number } = {}): Promise<void> {
    return this.#change("make the folder", path, "files.make_folder", { parents, mode });
  }

  readLink(path: string): Promise<string> {
    return this.#look("read the link", path, "files.read_link", {}, asText);
  }

  writeLink(path: string, target: string): Promise<void> {
    return this.#change("write the link", path, "replace.write_link", { target });
  }

  unlink(path: string): Promise<void> {
    return this.#change("remove", path, "files.unlink", {});
  }

  setAttributes(path: string, { mode, uid, gid }: Attributes): Promise<void> {
    return this.#change("set the owner or the mode of", path, "files.set_attributes", { mode, uid, gid });
  }

  async idOf(kind: "user" | "group", name: string): Promise<number> {
    const id = await unlessAborted(this.#link.start("files.id_of", { kind, name }).result, this.#signal);
    if (id === null) throw new MusterError("NOT_FOUND", `there is no ${kind} ${quote(name)}`);
    return asId(id);
  }

  /** What changes nothing can be walked away from when the run is stopped. */
  async #look<Value>(verb: string, path: string, op: string, args: object, check: (value: unknown) => Value) {
    const exchange = this.#start(op, path, args);
    try {
      return check(await unlessAborted(exchange.result, this.#signal));
    } catch (cause) {
      exchange.cancel();
      throw this.#failure(verb, path, cause);
    }
  }

  async *#download(op: string, path: string): AsyncGenerator<Buffer> {
    const exchange = this.#start(op, path, {});
    try {
      for await (const { payload } of exchange.receive(this.#signal)) yield payload;
      await exchange.result;
    } finally {
      exchange.cancel();
    }
  }

  /** A change is waited for even when it is called off, so that by then it has either happened or left no trace. */
  async #change(verb: string, path: string, op: string, args: object, data?: Chunks): Promise<void> {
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
      await exchange.result;
      if (dataFailure) throw dataFailure;
    } catch (cause) {
      throw this.#failure(verb, path, dataFailure ?? cause);
    }
  }

  #start(op: string, path: string, args: object) {
    this.#signal.throwIfAborted();
    return this.#link.start(op, { ...args, path: this.#resolve(path) });
  }

  #failure(verb: string, path: string, cause: unknown): unknown {
    if (cause instanceof ContextLost) return cause;
    if (this.#signal.aborted) return this.#signal.reason;
    // A failure of the data's source keeps its code.
    const code = cause instanceof MusterError ? cause.code : "INVALID_ARGUMENT";
    return new MusterError(code, `cannot ${verb} ${this.#resolve(path)}: ${reasonOf(cause)}`, {
      cause,
    });
  }
}
