import { existsSync } from "node:fs";
import { mkdir, readdir, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { type Apt, withApt } from "./apt.ts";
import { removeFolder } from "./cache.ts";
import type { Source } from "./recipe.ts";
import { runTool } from "./run-tool.ts";

export interface DebianProgram {
  /** Always unpacked, along with those of their dependencies that the system lacks. */
  readonly packages: readonly string[];
  /** Dependencies to unpack even if the system has them, because the program looks for them beside itself. */
  readonly beside?: RegExp;
  /** Where the packages would install the program: "/usr/bin/redis-server". */
  readonly executable: string;
  /** Variables to run it with. */
  readonly env?: Readonly<Record<string, string>>;
}

/** Packages of the machine's own Debian or Ubuntu release, unpacked and not installed. */
export function debian(program: DebianProgram): Source {
  return {
    name: "the system's apt sources",
    key: JSON.stringify(["debian", program.packages, program.beside?.source, program.executable, program.env]),
    async fetch(folder) {
      const downloads = join(folder, "downloads");
      const root = join(folder, "root");
      const installed = await installedPackages();
      await mkdir(downloads);
      await withApt(async (apt) => {
        const wanted = (await withDependencies(apt, program.packages)).filter(
          (name) => !installed.has(name) || program.packages.includes(name) || program.beside?.test(name),
        );
        await apt(["download", ...wanted], downloads);
      });
      for (const archive of await readdir(downloads)) await runTool("dpkg", ["-x", join(downloads, archive), root]);
      await removeFolder(downloads);

      // Older releases keep in /bin some of what newer ones keep in /usr/bin.
      const paths = [program.executable, program.executable.replace(/^\/usr/, "")];
      const executable = paths.map((path) => join(root, path)).find(existsSync);
      if (!executable) throw new Error(`there is no ${program.executable} in ${program.packages.join(", ")}`);
      const wrapper = join(folder, basename(executable));
      await writeFile(wrapper, wrapperScript(executable, await libraryFolders(root), program.env), { mode: 0o755 });
      return wrapper;
    },
  };
}

async function installedPackages(): Promise<Set<string>> {
  const format = ["db:Status-Status", "Architecture", "Package"].map((field) => `\${${field}}`).join(" ");
  const native = (await runTool("dpkg", ["--print-architecture"])).trim();
  const listing = await runTool("dpkg-query", ["--show", `--showformat=${format}\n`]);
  return new Set(listing.match(new RegExp(`(?<=^installed (?:all|${native}) )\\S+`, "gm")));
}

/**
 * Asks what an empty system would need. Asking about the real one would bring upgrades too, and a newer libc on
 * LD_LIBRARY_PATH does not work with the system's loader.
 */
async function withDependencies(apt: Apt, packages: readonly string[]): Promise<string[]> {
  const plan = await apt(["install", "--simulate", "--no-install-recommends", ...packages]);
  return [...new Set(plan.match(/(?<=^Inst )\S+/gm))];
}

async function libraryFolders(root: string): Promise<string[]> {
  const folders = [];
  for (const parent of [join(root, "usr", "lib"), join(root, "lib")]) {
    const names = await readdir(parent).catch(() => []);
    folders.push(...names.filter((name) => name.includes("-linux-")).map((name) => join(parent, name)), parent);
  }
  return folders;
}

/** The script execs, so that whoever starts it holds the pid of the program itself. */
function wrapperScript(executable: string, libraries: string[], env: DebianProgram["env"] = {}): string {
  return [
    "#!/bin/sh",
    `export LD_LIBRARY_PATH=${quote(libraries.join(":"))}"\${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"`,
    ...Object.entries(env).map(([name, value]) => `export ${name}=${quote(value)}`),
    `exec ${quote(executable)} "$@"\n`,
  ].join("\n");
}

function quote(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}
