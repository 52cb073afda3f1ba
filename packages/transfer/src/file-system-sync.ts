import { execFile } from "node:child_process";
import { lstatSync } from "node:fs";
import { promisify } from "node:util";
import { Notifier } from "@muster/base";
import { childEnvironment } from "@muster/protocol";
import type { Folder } from "./folder.ts";

// Linux tells only the first syncfs of a failed write, whoever wrote it. So this process runs one at a time, and a
// failure counts against all the files that had been written by then.
let queue = Promise.resolve();
let failures = 0;

/** One sync for many files. Make it before the first of them is written. */
export class FileSystemSync {
  readonly #failuresBefore = failures;

  /** Returns once all that has been written to these folders' file systems is on disk. */
  run(folders: ReadonlySet<Folder>, signal: AbortSignal | undefined): Promise<void> {
    const byDevice = new Map([...folders].map((folder) => [lstatSync(folder.at(".")).dev, folder.pathForChildren]));
    if (byDevice.size === 0) return Promise.resolve();
    const turn = new Notifier();
    const done = turn.wait(signal).then(() => this.#sync([...byDevice.values()], signal));
    queue = queue.then(turn.notify).then(() => done.catch(() => {}));
    return done;
  }

  /** Node has no syncfs. The `sync` of GNU and of BusyBox does, and is given folders that are already open. */
  async #sync(paths: readonly string[], signal: AbortSignal | undefined): Promise<void> {
    if (failures > this.#failuresBefore) throw new Error("another sync has failed since the files were written");
    try {
      await promisify(execFile)("sync", ["-f", ...paths], { env: childEnvironment(), signal });
    } catch (error) {
      failures++;
      throw error;
    }
  }
}
