import { existsSync, lstatSync, mkdirSync, opendirSync, readlinkSync, renameSync, symlinkSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { hasCode, type ResultStatus } from "@muster/protocol";

/** What is left of a run once the mesh has its result. */
export type Tombstone =
  | { readonly started: false }
  | {
      readonly started: true;
      readonly digest: string;
      readonly status: ResultStatus;
      readonly exitCode: number | undefined;
    };

/**
 * Remembers the ids of past runs, so that no run starts twice even if the mesh loses its own record.
 *
 * A tombstone is a symbolic link whose target is the record. So it is made in one atomic call, takes no data block, and
 * is found without an index in memory. Tombstones are kept in two generations, `young` and `old`, which bounds their
 * number without a clock. A third, `doomed`, is being deleted.
 */
export class Tombstones {
  readonly #young: string;
  readonly #old: string;
  readonly #expired: string;
  readonly #generationSize: number;
  #count = 0;

  constructor(dir: string, generationSize = 25_000) {
    [this.#young, this.#old, this.#expired] = [join(dir, "young"), join(dir, "old"), join(dir, "doomed")];
    this.#generationSize = generationSize;
    mkdirSync(this.#young, { recursive: true, mode: 0o700 });
    const listing = opendirSync(this.#young, { bufferSize: 1024 });
    while (listing.readSync()) this.#count++;
    listing.closeSync();
    this.#deleteExpired();
  }

  find(runId: string): Tombstone | undefined {
    const path = [this.#young, this.#old]
      .map((dir) => join(dir, runId))
      .find((link) => lstatSync(link, { throwIfNoEntry: false }));
    if (path === undefined) return undefined;
    const [digest = "", status, exitCode] = readlinkSync(path).split(":");
    if (status === undefined) return { started: false };
    return { started: true, digest, status: status as ResultStatus, exitCode: exitCode ? Number(exitCode) : undefined };
  }

  add(runId: string, tombstone: Tombstone): void {
    if (this.#count >= this.#generationSize && !existsSync(this.#expired)) this.#rotate();
    const record = tombstone.started
      ? [tombstone.digest, tombstone.status, tombstone.exitCode].join(":")
      : "not-started";
    try {
      symlinkSync(record, join(this.#young, runId));
      this.#count++;
    } catch (error) {
      if (!hasCode(error, "EEXIST")) throw error;
    }
  }

  #rotate(): void {
    // The new folder is made before anything is renamed, because on a full disk this is the step that fails.
    mkdirSync(`${this.#young}.next`, { recursive: true, mode: 0o700 });
    if (existsSync(this.#old)) renameSync(this.#old, this.#expired);
    renameSync(this.#young, this.#old);
    renameSync(`${this.#young}.next`, this.#young);
    this.#count = 0;
    this.#deleteExpired();
  }

  #deleteExpired(): void {
    if (existsSync(this.#expired)) rm(this.#expired, { recursive: true, force: true }).catch(() => {});
  }
}
