import { randomBytes } from "node:crypto";
import { rmdirSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";
import type { Folder } from "./folder.ts";
import { toBytes } from "./names.ts";

// A draft is a file or a link that is yet to be renamed into place, or a private folder with such a file of its own name.

/** Told a draft's path before it is made, so that it can be removed even if this process is killed. */
export type OnTempFile = (path: string) => void;

const underWay = new Set<string>();

function removeAll(): void {
  for (const path of underWay) removeTempFile(path);
}

/** Gives `work` a name for a draft. Nothing stays under it if `work` fails, or if the process exits meanwhile. */
export async function withTempFile<Result>(
  folder: Folder,
  onTempFile: OnTempFile | undefined,
  work: (name: string) => Promise<Result>,
): Promise<Result> {
  const name = `.muster-${randomBytes(8).toString("hex")}.tmp`;
  const path = join(folder.path, name);
  onTempFile?.(path);
  const held = folder.at(name).toString();
  if (underWay.size === 0) process.on("exit", removeAll);
  underWay.add(held);
  try {
    return await work(name);
  } catch (error) {
    removeTempFile(held);
    throw error;
  } finally {
    underWay.delete(held);
    if (underWay.size === 0) process.off("exit", removeAll);
  }
}

/** It removes nothing by any name but the draft's own, so a link in the draft's place can do no harm. */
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
      // It is of the other kind, or has gone.
    }
  }
}
