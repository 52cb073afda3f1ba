import { closeSync, openSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { uptime } from "node:os";
import { join } from "node:path";
import { unlessMissing, writeDurably } from "@muster/base";
import { overwrite } from "./overwrite.ts";

const stampNames = ["id", "guard.stamp"] as const;
type StampName = (typeof stampNames)[number];

/** The first line of guard.json. */
interface GuardRecord {
  readonly journalId: string;
  readonly bootId: string;
  readonly idInode: string;
  /** The current stamp. `version` is its inode and ctime. */
  readonly stamp: StampName;
  readonly version: string;
  /** The runs that had no tombstone when the latest run began. */
  readonly open: readonly string[];
}

/**
 * Gives a journal its id, and a new id once the journal has been rolled back to an earlier state. A rolled-back journal
 * may have forgotten runs. Seeing the new id, the mesh neither repeats such a run nor says that it never ran.
 *
 * A restore can put back a file's content and its mtime, but not its ctime, which only the kernel sets. So guard.json
 * names a stamp file and records the stamp's ctime. Before each run starts, that stamp is touched, which makes every
 * earlier copy of guard.json invalid. Two stamps alternate, so that guard.json is valid wherever the agent is killed.
 *
 * A snapshot of the file system or of the machine restores ctimes too, and cannot be detected.
 */
export class RollbackGuard {
  readonly journalId: string;
  readonly #dir: string;
  readonly #path: string;
  readonly #bootId: string;
  /**
   * The stamp that guard.json names. Absent until guard.json exists; until then the file `id` identifies the journal.
   */
  #stamp: StampName | undefined;

  /**
   * `hasRun` says whether the journal has a run's folder or tombstone. The constructor writes only after a rollback.
   */
  constructor(dir: string, bootId: string, hasRun: (runId: string) => boolean) {
    this.#dir = dir;
    this.#path = join(dir, "guard.json");
    this.#bootId = bootId;
    const record = this.#read();
    if (typeof record === "object" && this.#isCurrent(record, hasRun)) {
      this.journalId = record.journalId;
      this.#stamp = record.stamp;
      return;
    }
    if (record !== "absent") {
      this.#touch("id");
      rmSync(this.#path);
    }
    // The id includes an inode and a ctime, so that a copy of the journal never has the original's id.
    this.journalId = `${this.#randomPart()}-${this.#versionOf("id")}`;
  }

  /** A run may start only once this has returned. */
  advance(open: readonly string[]): void {
    const previous = this.#stamp ?? "id";
    const stamp = previous === "id" ? "guard.stamp" : "id";
    this.#touch(stamp);
    const idInode = this.#inodeOfId();
    const record = {
      journalId: this.journalId,
      bootId: this.#bootId,
      idInode,
      stamp,
      version: this.#versionOf(stamp),
      open,
    };
    const line = `${JSON.stringify(record)}\n`;
    if (this.#stamp) overwrite(this.#path, line);
    else writeDurably(this.#path, line);
    this.#stamp = stamp;
    this.#touch(previous);
  }

  #read(): GuardRecord | "absent" | "damaged" {
    try {
      const record: GuardRecord = JSON.parse(readFileSync(this.#path, "utf8").split("\n", 1).join());
      return stampNames.includes(record.stamp) ? record : "damaged";
    } catch (error) {
      return error instanceof SyntaxError ? "damaged" : (unlessMissing(error) ?? "absent");
    }
  }

  #isCurrent(record: GuardRecord, hasRun: (runId: string) => boolean): boolean {
    const isSameFile = record.idInode === this.#inodeOfId() && record.journalId.startsWith(this.#randomPart());
    if (!isSameFile) return false;
    if (record.version === this.#versionOf(record.stamp) && record.open.every(hasRun)) return true;
    // A loss of power can leave guard.json older than the stamps. That is not a rollback if no run has begun in this
    // boot.
    return record.bootId !== this.#bootId && stampNames.every((name) => this.#predatesBoot(name));
  }

  #predatesBoot(name: StampName): boolean {
    const changedMs = statSync(join(this.#dir, name), { throwIfNoEntry: false })?.ctimeMs ?? 0;
    return changedMs < Date.now() - uptime() * 1000;
  }

  #randomPart(): string {
    return readFileSync(join(this.#dir, "id"), "utf8").trim();
  }

  #inodeOfId(): string {
    return String(statSync(join(this.#dir, "id"), { bigint: true }).ino);
  }

  #versionOf(name: StampName): string {
    const found = statSync(join(this.#dir, name), { bigint: true, throwIfNoEntry: false });
    return `${found?.ino}-${found?.ctimeNs}`;
  }

  #touch(name: StampName): void {
    const path = join(this.#dir, name);
    const now = new Date();
    try {
      utimesSync(path, now, now);
    } catch (error) {
      unlessMissing(error);
      closeSync(openSync(path, "a", 0o600));
    }
  }
}
