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
 * Takes the kernel's lock on a file, which goes when its holder does, however that ends. Node has no
 * flock(2), but the lock belongs to the open file, so the `flock` program can take it on our descriptor.
 */
export async function lockFile(path: string, whenHeld: string, waitMs = 500): Promise<Lock> {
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
    const trouble = error ? `cannot run flock, from util-linux: ${describeError(error)}` : stderr.trim();
    if (trouble || performance.now() > deadline) {
      closeSync(fd);
      throw new MusterError("FAILED_PRECONDITION", trouble ? `cannot lock ${path}: ${trouble}` : whenHeld);
    }
  }
}
