import { closeSync, constants, openSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { uptime } from "node:os";
import { join } from "node:path";
import { unlessMissing, writeDurably } from "@muster/base";

const stampNames = ["id", "guard.stamp"] as const;
type StampName = (typeof stampNames)[number];

/** The first line of guard.json. */
interface GuardRecord {
  readonly journalId: string;
  readonly bootId: string;
  readonly idInode: string;
  /** One of the two stamps, and its inode and ctime. */
  readonly stamp: StampName;
  readonly version: string;
  /** The runs that had no tombstone when the last one began. */
  readonly open: readonly string[];
}

/**
 * Gives a journal its id, and another id once it has been put back to an earlier state. The mesh then
 * takes "I have no record of this run" for no proof, and neither repeats the run nor says that it never ran.
 *
 * A restore can put back a file's content and every time but one: its ctime, which only the kernel sets. So
 * the record names a stamp file and its ctime, and before each run starts that stamp is touched, which voids
 * every copy of the record. Two stamps take turns, so that wherever the agent is killed the record is true.
 *
 * A snapshot of the file system or of the machine puts ctimes back too, and cannot be noticed.
 */
export class RollbackGuard {
  readonly journalId: string;
  readonly #dir: string;
  readonly #path: string;
  readonly #bootId: string;
  /** The stamp that the record names. Absent while there is no record, when `id` alone stands for the journal. */
  #stamp: StampName | undefined;

  /** `holds` says whether the journal has a run's folder or its tombstone. It writes only after a rollback. */
  constructor(dir: string, bootId: string, holds: (runId: string) => boolean) {
    this.#dir = dir;
    this.#path = join(dir, "guard.json");
    this.#bootId = bootId;
    const record = this.#read();
    if (typeof record === "object" && this.#isCurrent(record, holds)) {
      this.journalId = record.journalId;
      this.#stamp = record.stamp;
      return;
    }
    if (record !== "absent") {
      this.#touch("id");
      rmSync(this.#path);
    }
    // With the inode and ctime in it, a copy has another id than the journal that went on without it.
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

  #isCurrent(record: GuardRecord, holds: (runId: string) => boolean): boolean {
    const isSameFile = record.idInode === this.#inodeOfId() && record.journalId.startsWith(this.#randomPart());
    if (!isSameFile) return false;
    if (record.version === this.#versionOf(record.stamp) && record.open.every(holds)) return true;
    // A loss of power can leave the record behind the stamps. That is no rollback if nothing has run since.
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
    closeSync(openSync(path, "a", 0o600));
    utimesSync(path, new Date(), new Date());
  }
}

/** With no truncation it is one write, which a kill cannot split. What is left of a longer line is never read. */
function overwrite(path: string, line: string): void {
  const fd = openSync(path, constants.O_WRONLY | constants.O_CREAT, 0o600);
  try {
    writeFileSync(fd, line);
  } finally {
    closeSync(fd);
  }
}
