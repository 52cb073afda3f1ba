import { execFile } from "node:child_process";
import { closeSync, constants, fchmodSync, fchownSync, fsync, lstatSync, renameSync, writeFileSync } from "node:fs";
import { release } from "node:os";
import { promisify } from "node:util";
import { childEnvironment } from "@muster/protocol";
import { blocking } from "./blocking-calls.ts";
import type { NewFile } from "./file-system.ts";
import type { Folder } from "./folder.ts";
import { groupBy } from "./group-by.ts";
import { parentOf } from "./manifest.ts";
import { mapConcurrently } from "./map-concurrently.ts";
import { walkTo } from "./path-walk.ts";
import { TempFile } from "./temp-files.ts";
import type { WriteFileOptions } from "./write-file.ts";

const { O_CREAT, O_EXCL, O_RDONLY, O_WRONLY } = constants;
const syncDescriptor = promisify(fsync);

/** Syncing a file system also waits for what others have written to it. For fewer files than this, it does not pay. */
const minFiles = 200;
/** The folders of a batch are open at once. */
const maxFolders = 256;
/** Before Linux 5.8, syncfs reported success even if a write had failed. */
const syncfsReportsErrors = release().localeCompare("5.8", "en", { numeric: true }) >= 0;

type Options = Pick<WriteFileOptions, "signal" | "onTempFile">;

interface Draft {
  readonly file: NewFile;
  readonly folder: Folder;
  readonly name: string;
  readonly temp: TempFile;
}

/**
 * Implements FileSystem's `createFiles`, for files with one absolute root. It takes the steps of `writeFile` for a whole
 * batch at a time, so that one syncfs writes them all out together.
 */
export async function createFiles(root: string, files: readonly NewFile[], options: Options): Promise<Set<string>> {
  const created = new Set<string>();
  const byFolder = groupBy(files, ({ path }) => parentOf(path));
  for (let i = 0; syncfsReportsErrors && i < byFolder.length; i += maxFolders) {
    const batch = byFolder.slice(i, i + maxFolders);
    if (batch.flat().length < minFiles) continue;
    // What fails here is left to `writeFile`, which knows what to say about it.
    await createBatch(root, batch, options, created).catch(() => options.signal?.throwIfAborted());
  }
  return created;
}

async function createBatch(
  root: string,
  byFolder: readonly [NewFile, ...NewFile[]][],
  { signal, onTempFile }: Options,
  created: Set<string>,
): Promise<void> {
  const folders: Folder[] = [];
  const drafts: Draft[] = [];
  try {
    await mapConcurrently(byFolder, async (files) => {
      const { folder } = await walkTo({ root, path: files[0].path });
      folders.push(folder);
      if (!(await folder.isOnLocalDisk()) || (await folder.isAppendOnly())) return;
      for (const file of files) {
        await blocking(() => {
          signal?.throwIfAborted();
          const name = file.path.slice(file.path.lastIndexOf("/") + 1);
          const draft = { file, folder, name, temp: new TempFile(folder, onTempFile) };
          drafts.push(draft);
          fill(draft);
        });
      }
    });
    // Without this sync, a crash could leave the new names on empty files.
    await syncFileSystemsOf(new Set(drafts.map(({ folder }) => folder)), signal);
    await mapConcurrently(drafts, confirmSynced);
    for (const { file, folder, name, temp } of drafts) {
      await blocking(() => {
        signal?.throwIfAborted();
        // A file that has appeared meanwhile has attributes to keep.
        if (lstatSync(folder.at(name), { throwIfNoEntry: false })) return;
        renameSync(folder.at(temp.name), folder.at(name));
        created.add(file.path);
      });
    }
  } finally {
    for (const { file, temp } of drafts)
      await blocking(() => (created.has(file.path) ? temp.release() : temp.remove()));
    for (const folder of folders) folder.close();
  }
}

function fill({ file: { data, options }, folder, temp }: Draft): void {
  const { mode, newMode = 0o666, uid = -1, gid = -1 } = options;
  const fd = folder.openSync(temp.name, O_WRONLY | O_CREAT | O_EXCL, mode === undefined ? newMode : 0o600);
  try {
    writeFileSync(fd, data);
    if (uid !== -1 || gid !== -1) fchownSync(fd, uid, gid);
    if (mode !== undefined) fchmodSync(fd, mode);
  } finally {
    closeSync(fd);
  }
}

/** Only the first syncfs is told of a failed write, and it may be another program's. The file's own fsync is told too. */
async function confirmSynced({ folder, temp }: Draft): Promise<void> {
  const fd = await blocking(() => folder.openSync(temp.name, O_RDONLY));
  await syncDescriptor(fd).finally(() => closeSync(fd));
}

/** Node has no syncfs. The `sync` of GNU and of BusyBox does, and is given folders that are already open. */
async function syncFileSystemsOf(folders: ReadonlySet<Folder>, signal: AbortSignal | undefined): Promise<void> {
  const byDevice = new Map([...folders].map((folder) => [lstatSync(folder.at(".")).dev, folder.pathForChildren]));
  if (byDevice.size === 0) return;
  await promisify(execFile)("sync", ["-f", ...byDevice.values()], { env: childEnvironment(), signal });
}
