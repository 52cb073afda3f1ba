import { existsSync } from "node:fs";
import { Notifier } from "@muster/base";
import { hasCode } from "@muster/protocol";
import { type ProcessRecord, stopPathOf, writeRecord } from "./process-record.ts";

const retryMs = 1000;

/** What a supervisor knows of one run. It is all in memory, so it stays right even if the disk cannot be written. */
export class SupervisedRun {
  /** Notified when a stop may have been requested. */
  readonly notifier = new Notifier();
  readonly #dir: string;
  #record: ProcessRecord;
  #isSaved = true;
  #isStopRequested = false;

  constructor(dir: string, record: ProcessRecord) {
    this.#dir = dir;
    this.#record = record;
  }

  get record(): ProcessRecord {
    return this.#record;
  }

  get isStopRequested(): boolean {
    return this.#isStopRequested || existsSync(stopPathOf(this.#dir));
  }

  requestStop(): void {
    this.#isStopRequested = true;
    this.notifier.notify();
  }

  /** Returns why the record could not be written, if it could not. */
  update(changes: Partial<ProcessRecord>): unknown {
    this.#record = { ...this.#record, ...changes };
    try {
      writeRecord(this.#dir, this.#record);
      this.#isSaved = true;
      return undefined;
    } catch (error) {
      // Once the run's folder has gone, nobody will look for the record.
      this.#isSaved = hasCode(error, "ENOENT");
      return error;
    }
  }

  /** Retries until the record is on disk, since an agent that restarts needs to read the exit again. */
  async untilSaved(): Promise<void> {
    while (!this.#isSaved) {
      await this.notifier.wait(undefined, retryMs);
      this.update({});
    }
  }
}
