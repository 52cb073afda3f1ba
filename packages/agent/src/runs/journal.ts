import { randomBytes } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { describeError, writeDurably } from "@muster/base";
import { hasCode, MusterError } from "@muster/protocol";
import { removeTempFile } from "@muster/transfer";
import { RunFailure } from "../run-failure.ts";
import { BriefRuns } from "./brief-runs.ts";
import type { ExitRules, Outcome, Stop } from "./outcome.ts";
import { RollbackGuard } from "./rollback-guard.ts";
import { isRunId } from "./run.ts";
import { type Tombstone, Tombstones } from "./tombstones.ts";

/** What is written about a run before it starts. Its arguments never are. */
export interface RunRecord extends ExitRules {
  readonly digest: string;
  readonly sensitive: boolean;
  readonly isStep?: boolean | undefined;
  readonly function: string;
  readonly startedAtMs: number;
  readonly journalId: string;
  readonly bootId: string;
}

export interface RecoveredRun {
  readonly runId: string;
  /** Absent if the agent or the machine stopped before the record was fully written. */
  readonly record: RunRecord | undefined;
  readonly outcome: Outcome | undefined;
  /** Why the run was told to stop, if it was. */
  readonly stop: Pick<Stop, "status" | "message"> | undefined;
}

const maxUnwrittenTombstones = 25_000;

/**
 * The agent's record of its runs.
 *
 *   id          random, made with the journal
 *   guard.json, guard.stamp   see RollbackGuard
 *   runs/RUN/   from just before a run starts until the mesh has its result: run.json, outcome.json,
 *               stop.json, the supervisor's files, and `drafts`, which lists the run's temporary files elsewhere
 *   brief.json  the same records, for runs that need no folder: see BriefRuns
 *   ended/      tombstones
 *
 * Nothing here is synced to disk. The mesh repeats an order only to the same journal in the same
 * boot, and within a boot the page cache forgets nothing.
 */
export class Journal {
  readonly dir: string;
  readonly id: string;
  readonly bootId = readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
  readonly #tombstones: Tombstones;
  readonly #brief: BriefRuns;
  readonly #guard: RollbackGuard;
  /** The runs that have been begun and have no tombstone yet. */
  readonly #open = new Set<string>();
  /** Tombstones that could not be written. They are tried again when the next run is retired. */
  readonly #unwritten = new Map<string, Tombstone>();

  constructor(dir: string) {
    this.dir = resolve(dir);
    const idPath = join(dir, "id");
    try {
      // Once a part of the journal is missing, a run that it has no record of may have run. So it gets a new id.
      const isComplete = ["id", "runs", "ended"].every((name) => existsSync(join(dir, name)));
      if (!isComplete) rmSync(idPath, { force: true });
      mkdirSync(join(dir, "runs"), { recursive: true, mode: 0o700 });
      this.#tombstones = new Tombstones(join(dir, "ended"));
      if (!isComplete) writeDurably(idPath, `${randomBytes(12).toString("hex")}\n`);
      this.#brief = new BriefRuns(join(dir, "brief.json"));
      const hasRun = (runId: string): boolean =>
        this.#brief.has(runId) || existsSync(this.dirOf(runId)) || this.tombstoneOf(runId) !== undefined;
      this.#guard = new RollbackGuard(this.dir, this.bootId, hasRun);
      this.id = this.#guard.journalId;
    } catch (cause) {
      throw new MusterError("FAILED_PRECONDITION", `cannot open the journal in ${dir}: ${describeError(cause)}`, {
        cause,
      });
    }
    this.#removeSpareFolder();
  }

  /** Release 0.1.0 leaves an empty folder, `spare`, that it meant for its next run. */
  #removeSpareFolder(): void {
    try {
      rmSync(join(this.dir, "spare"), { recursive: true, force: true });
    } catch {
      // A journal on a read-only disk must still open.
    }
  }

  dirOf(runId: string): string {
    return join(this.dir, "runs", runId);
  }

  /** A run may start only once this has returned. */
  begin(runId: string, record: Omit<RunRecord, "journalId" | "bootId">, needsFolder = true): void {
    try {
      // What is written to brief.json stays there for a while after its run.
      const isBrief = !needsFolder && !record.sensitive && !this.#brief.isFull;
      const whole = { ...record, journalId: this.id, bootId: this.bootId };
      if (isBrief) this.#brief.write(runId, "run.json", whole);
      else {
        mkdirSync(this.dirOf(runId), { mode: 0o700 });
        this.#write(runId, "run.json", whole);
      }
      this.#guard.advance([...this.#open.add(runId)]);
    } catch (cause) {
      this.#open.delete(runId);
      this.#brief.forget(runId);
      const advice = hasCode(cause, "ENOENT") ? "; if its folder was changed under it, restart the agent" : "";
      const message = `the agent cannot record the run in ${this.dir}, so it did not start: ${describeError(cause)}${advice}`;
      throw new RunFailure("agent_disk", message, { cause });
    }
  }

  recordTempFile(runId: string, path: string): void {
    appendFileSync(join(this.dirOf(runId), "drafts"), `${JSON.stringify(path)}\n`, { mode: 0o600 });
  }

  /** The supervisor records that it stopped a command, but not why. The next agent reads the reason from this file. */
  recordStop(runId: string, { status, message }: Stop): void {
    this.#write(runId, "stop.json", { status, message });
  }

  end(runId: string, outcome: Outcome): void {
    this.#write(runId, "outcome.json", outcome);
  }

  /** Replaces a run's folder with a tombstone. The tombstone is written first, so the run is never forgotten. */
  retire(runId: string, tombstone: Tombstone): void {
    this.#unwritten.set(runId, tombstone);
    if (this.#unwritten.size > maxUnwrittenTombstones)
      this.#unwritten.delete(this.#unwritten.keys().next().value ?? "");
    for (const [id, each] of this.#unwritten) {
      this.#tombstones.add(id, each);
      this.#unwritten.delete(id);
      this.#open.delete(id);
      if (this.#brief.has(id)) this.#brief.forget(id);
      else rmSync(this.dirOf(id), { recursive: true, force: true });
    }
  }

  tombstoneOf(runId: string): Tombstone | undefined {
    return this.#unwritten.get(runId) ?? this.#tombstones.find(runId);
  }

  /** Returns the runs that an earlier agent left, and removes their temporary files. */
  recover(): RecoveredRun[] {
    return [...readdirSync(join(this.dir, "runs")), ...this.#brief.ids].filter(isRunId).flatMap((runId) => {
      const tombstone = this.tombstoneOf(runId);
      if (tombstone) {
        this.retire(runId, tombstone);
        return [];
      }
      this.#open.add(runId);
      this.#removeTempFiles(runId);
      return {
        runId,
        record: this.#read<RunRecord>(runId, "run.json"),
        outcome: this.#read<Outcome>(runId, "outcome.json"),
        stop: this.#read<RecoveredRun["stop"]>(runId, "stop.json"),
      };
    });
  }

  #removeTempFiles(runId: string): void {
    const list = join(this.dirOf(runId), "drafts");
    for (const line of existsSync(list) ? readFileSync(list, "utf8").split("\n") : []) {
      try {
        const tempFile: string = JSON.parse(line);
        if (basename(tempFile).startsWith(".muster-")) removeTempFile(tempFile);
      } catch {
        // Most of the files were renamed into place, and the list's last line may be cut short.
      }
    }
  }

  #write(runId: string, name: string, value: unknown): void {
    if (this.#brief.has(runId)) this.#brief.write(runId, name, value);
    else writeFileSync(join(this.dirOf(runId), name), JSON.stringify(value), { mode: 0o600 });
  }

  #read<Value>(runId: string, name: string): Value | undefined {
    if (this.#brief.has(runId)) return this.#brief.read(runId, name) as Value | undefined;
    try {
      return JSON.parse(readFileSync(join(this.dirOf(runId), name), "utf8"));
    } catch {
      return undefined;
    }
  }
}
