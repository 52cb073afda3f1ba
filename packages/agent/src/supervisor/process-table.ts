import { readdirSync, readFileSync } from "node:fs";

/** Identifies one process. A pid can be used again within a boot, but not with the same start time. */
export interface ProcessId {
  readonly pid: number;
  readonly startTicks: number;
}

export interface ProcessInfo extends ProcessId {
  readonly parent: number;
  readonly session: number;
  readonly dead: boolean;
}

function readProc(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "latin1");
  } catch {
    // The process has gone, or is another user's.
    return "";
  }
}

export function inspect(pid: number): ProcessInfo | undefined {
  const stat = readProc(pid, "stat");
  if (stat === "") return undefined;
  // The program's name comes second, in parentheses, and may hold anything. See proc(5) for the rest.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const [parent, session, threads, startTicks] = [1, 3, 17, 19].map((i) => Number(fields[i])) as [
    number,
    number,
    number,
    number,
  ];
  return { pid, parent, session, startTicks, dead: /[ZX]/.test(fields[0] ?? "") && threads <= 1 };
}

export function identify(pid: number | undefined): ProcessId | undefined {
  const info = pid === undefined ? undefined : inspect(pid);
  return info && { pid: info.pid, startTicks: info.startTicks };
}

export function isAlive({ pid, startTicks }: ProcessId): boolean {
  const info = inspect(pid);
  return info?.startTicks === startTicks && !info.dead;
}

export function allProcesses(): ProcessInfo[] {
  return readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) && inspect(Number(name))) || []);
}

export function hasInEnvironment(pid: number, entry: string): boolean {
  return readProc(pid, "environ").split("\0").includes(entry);
}

/** Signals one process, and only if it is still the one that was meant. Never a group, init or the caller. */
export function signalProcess(target: ProcessId, signal: NodeJS.Signals): void {
  if (!Number.isInteger(target.pid) || target.pid <= 1 || target.pid === process.pid || !isAlive(target)) return;
  try {
    process.kill(target.pid, signal);
  } catch {
    // The process has just gone, or this user may not signal it. The caller finds out which by waiting for it.
  }
}
