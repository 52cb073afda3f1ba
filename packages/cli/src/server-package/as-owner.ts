import { mkdirSync, statSync } from "node:fs";
import { runTool } from "@muster/agent/run-tool";
import { MusterError } from "@muster/protocol";

const owner = "muster";

/** Node's types allow for Windows, which lacks these calls. */
const posix = process as Required<NodeJS.Process>;

/**
 * Calls `write` as the user that the services run as. They can then read what it writes, and a link that they put in
 * the folder leads to nothing that is root's alone.
 */
export async function asOwner<Value>(dir: string, write: () => Value | Promise<Value>): Promise<Value> {
  if (posix.geteuid() !== 0) {
    const advice = "run this with sudo, or give --dir a folder for a mesh of your own";
    throw new MusterError("PERMISSION_DENIED", `only root may change the mesh in ${dir}: ${advice}`);
  }
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  // The folder is new, or root has restored it from a backup.
  if (statSync(dir).uid === 0) await runTool("chown", ["--recursive", "-H", `${owner}:${owner}`, dir]);

  const [group, groups] = [posix.getegid(), posix.getgroups()];
  posix.setgroups([]);
  posix.setegid(owner);
  posix.seteuid(owner);
  try {
    return await write();
  } finally {
    posix.seteuid(0);
    posix.setegid(group);
    posix.setgroups(groups);
  }
}
