import { randomUUID } from "node:crypto";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describeError } from "@muster/base";
import { limits, MusterError } from "@muster/protocol";
import type { Chunks } from "./file-system.ts";

const maxMemoryBytes = 1024 * 1024;

/**
 * Holds data until all of it has arrived: the first MiB in memory, and any more in a temporary file that has no name.
 */
export class Spool {
  size = 0;
  #head = Buffer.alloc(0);
  #rest: FileHandle | undefined;

  static async of(data: Chunks): Promise<Spool> {
    const spool = new Spool();
    try {
      for await (const chunk of data) await spool.#add(chunk);
      return spool;
    } catch (error) {
      await spool.close();
      throw error;
    }
  }

  async *read(start = 0, end = this.size): AsyncGenerator<Buffer> {
    const head = this.#head.subarray(start, end);
    if (head.length > 0) yield head;
    for (let at = start + head.length; this.#rest && at < end; ) {
      const buffer = Buffer.allocUnsafe(Math.min(limits.chunkBytes, end - at));
      const { bytesRead } = await this.#rest.read({ buffer, position: at - this.#head.length });
      at += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }

  async close(): Promise<void> {
    await this.#rest?.close();
  }

  async #add(chunk: Buffer): Promise<void> {
    this.size += chunk.length;
    if (this.size <= maxMemoryBytes) {
      this.#head = Buffer.concat([this.#head, chunk]);
      return;
    }
    try {
      if (this.#rest === undefined) {
        const path = join(tmpdir(), `muster-${randomUUID()}`);
        this.#rest = await open(path, "wx+", 0o600);
        await unlink(path);
      }
      await this.#rest.writeFile(chunk);
    } catch (cause) {
      throw new MusterError("INVALID_ARGUMENT", `cannot keep it in ${tmpdir()} meanwhile: ${describeError(cause)}`, {
        cause,
      });
    }
  }
}
