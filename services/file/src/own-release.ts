import { createReadStream } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describeError, sleep } from "@muster/base";
import { hasCode, MusterError, version } from "@muster/protocol";
import { buildIdOf, packageJsonIn, packRelease, whyNotPortable } from "@muster/release";
import type { Logger } from "@muster/runtime";
import { sha256OfChunks } from "@muster/transfer";
import type { ReleaseCatalogue } from "./release-catalogue.ts";

/** Well within a call's deadline. */
const patienceMs = 10_000;

/** The release that this service runs. Packing it takes seconds, so that waits until somebody needs it. */
export class OwnRelease {
  readonly #root: string | undefined;
  readonly #catalogue: ReleaseCatalogue;
  readonly #log: Logger;
  #build: string | undefined;
  #packing: Promise<void> | undefined;

  /** `root` is the folder that holds `dist`. */
  constructor(root: string | undefined, catalogue: ReleaseCatalogue, log: Logger) {
    this.#root = root;
    this.#catalogue = catalogue;
    this.#log = log;
  }

  /** Packs it, unless the mesh has it. Returns why it cannot, if it cannot. */
  async ensure(signal: AbortSignal): Promise<string | undefined> {
    this.#packing ??= this.#packIfMissing().finally(() => {
      this.#packing = undefined;
    });
    try {
      await Promise.race([this.#packing, sleep(patienceMs, signal).then(() => Promise.reject(notReady))]);
      return undefined;
    } catch (error) {
      if (signal.aborted || hasCode(error, "UNAVAILABLE")) throw error;
      return describeError(error);
    }
  }

  async #packIfMissing(): Promise<void> {
    const [root, node] = [this.#root, process.execPath];
    const known = (await this.#catalogue.list()).find((each) => each.version === version && each.arch === process.arch);
    if (known && known.build === undefined) return;
    if (root === undefined) throw new Error("its file service does not run from a build");
    const problem = whyNotPortable(node);
    if (problem) throw new Error(problem);
    if (packageJsonIn(root).version !== version) {
      if (known) return;
      throw new Error("another version has been installed under its running file service, which needs a restart");
    }
    this.#build ??= buildIdOf(root);
    if (known?.build === this.#build && (await this.#catalogue.isWhole(known))) return;

    const scratch = await mkdtemp(join(tmpdir(), "muster-release-"));
    try {
      const path = await packRelease({ root, node }, () => join(scratch, "archive"));
      const sha256 = await sha256OfChunks(createReadStream(path));
      await this.#catalogue.store(sha256, createReadStream(path));
      await this.#catalogue.add(sha256, this.#build);
      this.#log.info({ version, sha256 }, "packed its own release");
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }
}

const notReady = new MusterError("UNAVAILABLE", "the mesh is still packing its own release: try again soon", {
  reason: "release_not_ready",
});
