import { networkInterfaces } from "node:os";
import { Process } from "../../../test/support/process.ts";

/**
 * Starts a program in a network namespace that has only loopback. It has a PID namespace too, so the kernel ends all
 * that the program started once the program ends, or once this process does.
 */
export function startIsolated(program: string, args: readonly string[]): Process {
  const namespaces = ["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"];
  // The shell stays as process 1, to reap orphans. Only root usually has the folders of `ip` on PATH.
  const script = 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && "$@"; exit';
  return new Process("unshare", [...namespaces, "sh", "-c", script, "sh", program, ...args]);
}

export function checkOnlyLoopback(interfaces = networkInterfaces()): void {
  const others = Object.keys(interfaces).filter((name) => name !== "lo");
  if (others.length > 0)
    throw new Error(
      `Salt may run only in a network namespace that has only loopback, and this has ${others.join(", ")}`,
    );
}
