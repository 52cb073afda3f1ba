import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "@muster/base";
import { newFolder, removeFolder } from "./cache.ts";
import { runTool } from "./run-tool.ts";

/** Runs apt-get, and returns its output. */
export type Apt = (args: readonly string[], cwd?: string) => Promise<string>;

let shared: { opened: Promise<{ apt: Apt; folder: string }>; users: number } | undefined;

/**
 * Gives `use` an apt-get that has the machine's sources and keys but state of its own: fresh package lists, and nothing
 * installed. It needs no root and changes nothing outside the cache. Calls that overlap share the package lists, which
 * take longer to download than most programs.
 */
export async function withApt<T>(use: (apt: Apt) => Promise<T>): Promise<T> {
  shared ??= { opened: open(), users: 0 };
  const session = shared;
  session.users++;
  let folder: string | undefined;
  try {
    const opened = await session.opened;
    folder = opened.folder;
    return await use(opened.apt);
  } finally {
    if (--session.users === 0) {
      shared = undefined;
      if (folder) await removeFolder(folder);
    }
  }
}

async function open(): Promise<{ apt: Apt; folder: string }> {
  const folder = await newFolder("apt");
  await mkdir(join(folder, "lists", "partial"), { recursive: true });
  await mkdir(join(folder, "archives", "partial"), { recursive: true });
  await writeFile(join(folder, "status"), "");
  // These hooks would refresh the system's own databases. apt can clear a list only in a config file, not with -o.
  const hooks = ["Pre-Invoke", "Post-Invoke", "Post-Invoke-Success"];
  await writeFile(join(folder, "apt.conf"), hooks.map((hook) => `#clear APT::Update::${hook};\n`).join(""));
  const options = [
    `Dir::State::Lists=${join(folder, "lists")}`,
    `Dir::State::status=${join(folder, "status")}`,
    `Dir::Cache=${folder}`,
    "Dir::Cache::pkgcache=pkgcache.bin",
    "Acquire::Languages=none",
  ].flatMap((option) => ["-o", option]);
  const apt: Apt = (args, cwd) =>
    runTool("apt-get", ["-q", "-c", join(folder, "apt.conf"), ...options, ...args], { cwd });

  try {
    await apt(["update", "-o", "APT::Update::Error-Mode=any"]);
    return { apt, folder };
  } catch (updateError) {
    // One dead third-party source fails the update, though the lists that matter may have come.
    const explain = (cause: unknown) => {
      throw new Error(`${messageOf(cause)}; before that, ${messageOf(updateError)}`, { cause });
    };
    return { apt: (args, cwd) => apt(args, cwd).catch(explain), folder };
  }
}
