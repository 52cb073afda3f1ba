import type { StatsFs } from "node:fs";

export type Usage = Pick<StatsFs, "bsize" | "blocks" | "bfree" | "bavail" | "files" | "ffree">;

/** The start of each file that exists, by its path. One that cannot be read is empty. */
export type SystemFiles = ReadonlyMap<string, string>;

/** A file `/boot/vmlinuz-*`. */
export interface Kernel {
  readonly name: string;
  /** Since it was put there, by the machine's own clock. */
  readonly ageSeconds: number;
}

/** What a survey reads from a machine, which is the agent's own or a context. It runs no program. */
export interface Machine {
  /** For the kernel's own files and those of the root file system, which cannot hang. `mounts` is as in /proc/mounts. */
  read(paths: readonly string[]): Promise<{ readonly files: SystemFiles; readonly mounts: string }>;
  /** The usage of the file system at each path, if it can be had. This never returns if one of them hangs. */
  measure(paths: readonly string[]): Promise<(Usage | undefined)[]>;
  kernels(): Promise<Kernel[]>;
}
