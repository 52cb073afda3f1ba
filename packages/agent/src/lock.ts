import { spawnSync } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { describeError, sleep } from "@muster/base";
import { childEnvironment, MusterError } from "@muster/protocol";

export interface Lock {
  /** A child that is given this descriptor holds the lock too, for as long as it lives. */
  readonly fd: number;
  release(): void;
}

/**
 * Locks a file with flock(2), so that the lock is released however its holder ends. Node has no call for that. But the
 * lock belongs to the open file, so the `flock` program can take it on a descriptor that it inherits from this process.
 */
export async function lockFile(path: string, heldMessage: string, waitMs = 500): Promise<Lock> {
  let fd: number;
  try {
    fd = openSync(path, "a", 0o600);
  } catch (cause) {
    throw new MusterError("FAILED_PRECONDITION", `cannot open ${path}: ${describeError(cause)}`, { cause });
  }
  // The wait lets a holder that has just been killed finish dying.
  for (const deadline = performance.now() + waitMs; ; await sleep(50)) {
    const { status, error, stderr } = spawnSync("flock", ["-n", "3"], {
      stdio: ["ignore", "ignore", "pipe", fd],
      encoding: "utf8",
      env: childEnvironment(),
    });
    if (status === 0) return { fd, release: () => closeSync(fd) };
    const failure = error ? `cannot run flock, from util-linux: ${describeError(error)}` : stderr.trim();
    if (failure || performance.now() > deadline) {
      closeSync(fd);
      throw new MusterError("FAILED_PRECONDITION", failure ? `cannot lock ${path}: ${failure}` : heldMessage);
    }
  }
}
