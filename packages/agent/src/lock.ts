import { spawnSync } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { MusterError, reasonOf } from "@muster/protocol";

export interface Lock {
  /** A child that is given this descriptor holds the lock too, for as long as it lives. */
  readonly fd: number;
  release(): void;
}

/**
 * Takes the kernel's lock on a file, which goes when its holder does, however that ends. Node has no
 * flock(2), but the lock belongs to the open file, so the `flock` program can take it on our descriptor.
 */
export function lockFile(path: string, whenHeld: string, waitMs = 500): Lock {
  let fd: number;
  try {
    fd = openSync(path, "a", 0o600);
  } catch (cause) {
    throw new MusterError("FAILED_PRECONDITION", `cannot open ${path}: ${reasonOf(cause)}`, { cause });
  }
  // The wait lets a holder that has just been killed finish dying.
  const { status, signal, error, stderr } = spawnSync("flock", ["-x", "3"], {
    stdio: ["ignore", "ignore", "pipe", fd],
    timeout: waitMs,
    encoding: "utf8",
  });
  if (status === 0) return { fd, release: () => closeSync(fd) };
  closeSync(fd);
  if (signal !== null) throw new MusterError("FAILED_PRECONDITION", whenHeld);
  const reason = error ? `cannot run flock, from util-linux: ${reasonOf(error)}` : stderr.trim();
  throw new MusterError("FAILED_PRECONDITION", `cannot lock ${path}: ${reason}`);
}
