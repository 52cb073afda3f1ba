// A call on the thread pool costs several times what the kernel needs for a small file, and a tree has thousands. So on
// a disk of this machine, calls that are quick block the event loop instead. On any other file system, such as NFS or
// FUSE, a call can hang for ever, and must not take the process with it. Such a file system may be mounted at any
// name, so a name is first looked at on the thread pool.
import { statfs } from "node:fs/promises";
import { setImmediate } from "node:timers/promises";

/** From linux/magic.h. */
const localTypes = Object.values({
  ext4: 0xef53,
  xfs: 0x58465342,
  btrfs: 0x9123683e,
  f2fs: 0xf2f52010,
  zfs: 0x2fc12fc1,
  overlay: 0x794c7630,
  tmpfs: 0x01021994,
});

const sliceMs = 5;
let sliceEndsAt = 0;
let queue = Promise.resolve();
const ignore = (): void => {};

export async function isOnLocalDisk(path: Buffer): Promise<boolean> {
  if (process.platform !== "linux") return false;
  return localTypes.includes((await statfs(path).catch(() => undefined))?.type ?? 0);
}

/** Runs a few blocking calls, in turn with other callers. The event loop gets its own turn every few milliseconds. */
export function blocking<Result>(calls: () => Result): Promise<Result> {
  const result = queue.then(async () => {
    if (performance.now() >= sliceEndsAt) {
      await setImmediate();
      sliceEndsAt = performance.now() + sliceMs;
    }
    return calls();
  });
  queue = result.then(ignore, ignore);
  return result;
}
