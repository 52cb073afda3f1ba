import { createHmac, randomBytes } from "node:crypto";
import { createReadStream } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Mesh } from "@muster/client";
import { applyCipher } from "@muster/transfer";
import type { Bundle } from "./payloads.ts";

/** A file's path, or some bytes. */
export type Content = string | Buffer;

/** What a playbook gives to the file service. */
export class Uploads {
  readonly #mesh: Mesh;
  readonly #secret = randomBytes(32);
  readonly #bundles = new Map<string, Promise<string>>();

  constructor(mesh: Mesh) {
    this.#mesh = mesh;
  }

  async plain(content: Content): Promise<{ sha256: string }> {
    return { sha256: await this.#mesh.upload(content) };
  }

  /** The key comes from the content, so a file that goes to many members is still stored once. */
  async encrypted(content: Content): Promise<{ sha256: string; key: string }> {
    const read = (): AsyncIterable<Buffer> | Buffer[] =>
      typeof content === "string" ? createReadStream(content) : [content];
    const hmac = createHmac("sha256", this.#secret);
    for await (const chunk of read()) hmac.update(chunk);
    const key = hmac.digest("hex");
    return inTemporaryFolder(async (folder) => {
      const path = join(folder, "encrypted");
      await writeFile(path, applyCipher(read(), key));
      return { sha256: await this.#mesh.upload(path), key };
    });
  }

  /** A module's code is no secret, and is sent once. */
  bundle({ sha256, bytes }: Bundle): Promise<string> {
    const known = this.#bundles.get(sha256);
    if (known) return known;
    const upload = this.#mesh.upload(bytes);
    this.#bundles.set(sha256, upload);
    upload.catch(() => this.#bundles.delete(sha256));
    return upload;
  }

  forgetBundles(): void {
    this.#bundles.clear();
  }
}

export async function inTemporaryFolder<Value>(work: (folder: string) => Promise<Value>): Promise<Value> {
  const folder = await mkdtemp(join(tmpdir(), "muster-playbook-"));
  try {
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
