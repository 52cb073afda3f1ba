import { randomUUID } from "node:crypto";
import { rmdirSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";
import type { Folder } from "./folder.ts";
import { toBytes } from "./names.ts";

// A temporary file here is a file or a link that is yet to be renamed into place. It can also be a private folder that
// holds such a file, under the same name as the folder.

/** Called before a temporary file is made, so that the file can be removed even if this process is killed. */
export type OnTempFile = (path: string) => void;

const livePaths = new Set<string>();

function removeAll(): void {
  for (const path of livePaths) removeTempFile(path);
}

/** The name for a temporary file. Until it is released, the file is removed if the process exits. */
export class TempFile {
  readonly name = `.muster-${randomUUID()}.tmp`;
  readonly #pathByDescriptor: string;

  constructor(folder: Folder, onTempFile: OnTempFile | undefined) {
    onTempFile?.(join(folder.path, this.name));
    this.#pathByDescriptor = folder.at(this.name).toString();
    if (livePaths.size === 0) process.on("exit", removeAll);
    livePaths.add(this.#pathByDescriptor);
  }

  release(): void {
    livePaths.delete(this.#pathByDescriptor);
    if (livePaths.size === 0) process.off("exit", removeAll);
  }

  remove(): void {
    removeTempFile(this.#pathByDescriptor);
    this.release();
  }
}

/** Gives `work` a name for a temporary file. The file is removed if `work` fails, or if the process exits meanwhile. */
export async function withTempFile<Result>(
  folder: Folder,
  onTempFile: OnTempFile | undefined,
  work: (name: string) => Promise<Result>,
): Promise<Result> {
  const temp = new TempFile(folder, onTempFile);
  try {
    const result = await work(temp.name);
    temp.release();
    return result;
  } catch (error) {
    temp.remove();
    throw error;
  }
}

/** Removes only entries that have the temporary file's own name, so a link that was put in its place can do no harm. */
export function removeTempFile(path: string): void {
  const steps = [
    () => unlinkSync(toBytes(join(path, basename(path)))),
    () => rmdirSync(toBytes(path)),
    () => unlinkSync(toBytes(path)),
  ];
  for (const step of steps) {
    try {
      step();
    } catch {
      // This step is for the other kind of temporary file, or the file has gone.
    }
  }
}
