import type { JsonObject } from "@muster/base";
import { limits } from "@muster/protocol";
import type { Usage } from "./machine.ts";

export interface Mount {
  readonly device: string;
  readonly path: string;
  readonly fstype: string;
}

/** File systems that answer without a server or a daemon. To look at any other, such as NFS or FUSE, can take for ever. */
const localType =
  /^(?:ext[234]|xfs|btrfs|zfs|f2fs|bcachefs|jfs|reiserfs|nilfs2|ubifs|jffs2|vfat|exfat|ntfs3?|hfsplus|tmpfs)$/;
/** What is mounted here belongs to the kernel or to containers, and comes and goes by the hundred. */
const systemPath = /^\/(?:(?:proc|sys|dev|run|snap)(?:\/|$)|var\/lib\/(?:docker|containers|containerd|kubelet)\/)/;

const maxDisks = 100;
/** Leaves room for the other drifting facts. */
const maxDisksBytes = limits.driftingFactsBytes - 1024;

/** By path. Of several mounts at one path, the last hides the others. */
export function parseMounts(text: string): Map<string, Mount> {
  const unescaped = (field = ""): string =>
    field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
  const mounts = [...text.matchAll(/^([^ \n]+) (\/[^ \n]{0,1000}) ([^ \n]+) /gm)].map(([, device, path, fstype]) => ({
    device: unescaped(device),
    path: unescaped(path),
    fstype: unescaped(fstype),
  }));
  return new Map(mounts.map((mount) => [mount.path, mount]));
}

/** Whether a path is reached through local file systems alone. The root counts as one: if it hangs, everything does. */
export function isLocal(path: string, mounts: ReadonlyMap<string, Mount>): boolean {
  for (let end = path.length; end > 1; end = path.lastIndexOf("/", end - 1)) {
    const mount = mounts.get(path.slice(0, end));
    if (mount && !localType.test(mount.fstype)) return false;
  }
  return true;
}

/** The mounts to measure. Those with the shortest paths come first, and are kept if there are too many. */
export function disksAmong(mounts: ReadonlyMap<string, Mount>): Mount[] {
  // In a chroot, the root is not among the mounts.
  const root = mounts.has("/") ? [] : [{ device: "", path: "/", fstype: "" }];
  return [...root, ...mounts.values()]
    .filter(({ path }) => !systemPath.test(path) && isLocal(path, mounts))
    .sort((a, b) => a.path.length - b.path.length)
    .slice(0, maxDisks);
}

/** The fact `disks`. `usages` has an element for each of `disks`. */
export function describeDisks(disks: readonly Mount[], usages: readonly (Usage | undefined)[]): JsonObject {
  const described: JsonObject = {};
  let bytes = 0;
  for (const [i, { device, path, fstype }] of disks.entries()) {
    const usage = usages[i];
    if (!usage?.blocks) continue;
    const disk = { device, fstype, ...describeUsage(usage) };
    bytes += Buffer.byteLength(JSON.stringify([path, disk]));
    if (bytes > maxDisksBytes) break;
    described[path] = disk;
  }
  return described;
}

/** As `df` counts: the blocks that are kept for root are neither used nor available, and shares are rounded up. */
function describeUsage({ bsize, blocks, bfree, bavail, files, ffree }: Usage): JsonObject {
  const mebibytes = (count: number): number => Math.floor((count * bsize) / 2 ** 20);
  const percent = (part: number, whole: number): number => (whole > 0 ? Math.ceil((100 * part) / whole) : 0);
  const used = blocks - bfree;
  return {
    total: mebibytes(blocks),
    used: mebibytes(used),
    available: mebibytes(bavail),
    used_percent: percent(used, used + bavail),
    inodes_used_percent: percent(files - ffree, files),
  };
}
