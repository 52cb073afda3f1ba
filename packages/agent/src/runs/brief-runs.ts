import { readFileSync } from "node:fs";
import { overwrite } from "./overwrite.ts";

/** Each change writes all the runs again. */
const maxRuns = 16;

/**
 * The journal's record of runs that need no folder, as one line of JSON. Making and removing a folder costs several times
 * as much as all the rest of such a run.
 *
 * The first release does not read this file. But it makes its journal's id from the ctime of the file `id`, which each
 * run here changes, so the mesh sends it none of these runs again.
 */
export class BriefRuns {
  readonly #path: string;
  /** By run: what the files in its folder would hold, by their names. */
  readonly #runs: Map<string, Record<string, unknown>>;

  constructor(path: string) {
    this.#path = path;
    this.#runs = new Map(read(path));
  }

  get ids(): string[] {
    return [...this.#runs.keys()];
  }

  get isFull(): boolean {
    return this.#runs.size >= maxRuns;
  }

  has(runId: string): boolean {
    return this.#runs.has(runId);
  }

  read(runId: string, name: string): unknown {
    return this.#runs.get(runId)?.[name];
  }

  write(runId: string, name: string, value: unknown): void {
    this.#runs.set(runId, { ...this.#runs.get(runId), [name]: value });
    overwrite(this.#path, `${JSON.stringify([...this.#runs])}\n`);
  }

  /** The file has the run until the next write, but by now its tombstone counts instead. */
  forget(runId: string): void {
    this.#runs.delete(runId);
  }
}

/** If the file is damaged, the guard misses its runs, and gives the journal a new id. */
function read(path: string): [string, Record<string, unknown>][] {
  try {
    return [...new Map<string, Record<string, unknown>>(JSON.parse(readFileSync(path, "utf8").split("\n", 1).join()))];
  } catch {
    return [];
  }
}
