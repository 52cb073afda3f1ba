import { readFileSync } from "node:fs";

/** The most that a process has had resident. 0 if it has ended. */
export function peakMemoryMiB(pid: number): number {
  try {
    return Math.round(Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) / 1024);
  } catch {
    return 0;
  }
}
