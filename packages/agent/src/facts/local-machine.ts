import { closeSync, existsSync, openSync, readSync } from "node:fs";
import { lstat, readdir, statfs } from "node:fs/promises";
import { readOptional } from "./collect.ts";
import type { Kernel, Machine, Usage } from "./machine.ts";

/** The whole of /proc/cpuinfo is slow to make on a machine with many CPUs. */
const fileBytes = 4096;

/** The agent's own machine. It makes one call at a time, so a disk that hangs holds only one of Node's four threads. */
export const localMachine: Machine = {
  async read(paths) {
    const files = new Map(paths.filter((path) => existsSync(path)).map((path) => [path, readStart(path)]));
    return { files, mounts: readOptional("/proc/mounts") };
  },

  async measure(paths) {
    const usages: (Usage | undefined)[] = [];
    for (const path of paths) usages.push(await statfs(path).catch(() => undefined));
    return usages;
  },

  async kernels() {
    const kernels: Kernel[] = [];
    for (const name of await readdir("/boot").catch(() => [])) {
      const stats = name.startsWith("vmlinuz-") && (await lstat(`/boot/${name}`).catch(() => undefined));
      if (stats) kernels.push({ name, ageSeconds: (Date.now() - stats.ctimeMs) / 1000 });
    }
    return kernels;
  },
};

function readStart(path: string): string {
  let file: number | undefined;
  try {
    file = openSync(path, "r");
    const buffer = Buffer.alloc(fileBytes);
    return buffer.toString("utf8", 0, readSync(file, buffer));
  } catch {
    return "";
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
