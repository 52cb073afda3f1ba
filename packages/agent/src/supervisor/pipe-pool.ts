import { execFileSync } from "node:child_process";
import { constants, mkdtempSync, openSync, rmSync } from "node:fs";
import { join } from "node:path";
import { childEnvironment } from "@muster/protocol";

export interface Pipe {
  readonly readFd: number;
  readonly writeFd: number;
}

/**
 * Running mkfifo for each command would add a fifth to a short run, so pipes are made in batches that grow to this
 * size.
 */
const maxBatchSize = 64;

/**
 * Hands out real pipes. Node's own "pipe" is a socket, on which a command's `>/dev/stderr` fails, and Node has no
 * pipe(2). So this makes named pipes with mkfifo, opens them and removes their names.
 */
export class PipePool {
  readonly #parentDir: string;
  readonly #available: Pipe[] = [];
  #batchSize = 1;

  constructor(parentDir: string) {
    this.#parentDir = parentDir;
  }

  /** One for stdout and one for stderr. */
  takeTwo(): [Pipe, Pipe] {
    if (this.#available.length < 2) this.#refill();
    return this.#available.splice(-2) as [Pipe, Pipe];
  }

  #refill(): void {
    this.#batchSize = Math.min(4 * this.#batchSize, maxBatchSize);
    const dir = mkdtempSync(join(this.#parentDir, "pipes-"));
    try {
      const paths = Array.from({ length: this.#batchSize }, (_, i) => join(dir, String(i)));
      const env = childEnvironment({ PATH: `${process.env.PATH ?? ""}:/usr/bin:/bin` });
      execFileSync("mkfifo", ["-m", "600", ...paths], { stdio: "ignore", env });
      for (const path of paths) {
        const readFd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
        this.#available.push({ readFd, writeFd: openSync(path, constants.O_WRONLY) });
      }
    } finally {
      rmSync(dir, { recursive: true, force: true });
    }
  }
}
