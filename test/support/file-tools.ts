import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { cleanEnv } from "./process.ts";
import { program } from "./programs.ts";

/** Runs shell in a folder, with the tools for ACLs and extended attributes. It throws if a command fails. */
export async function shellIn(cwd: string): Promise<(script: string) => string> {
  const tools = ["usr/bin", "bin"].map(async (bin) => join(dirname(await program("setfacl")), "root", bin));
  const env = cleanEnv({ PATH: [...(await Promise.all(tools)), process.env.PATH, "/usr/sbin:/sbin"].join(":") });
  return (script) => execFileSync("sh", ["-ec", script], { cwd, env, encoding: "utf8", stdio: "pipe" });
}

/** Shell that prints all that there is to know about everything under the working folder, but times and inodes. */
export const describeAll = `find . | LC_ALL=C sort | while read -r path; do
  stat -c '%N %F %a %u:%g %h' "$path"
  [ -L "$path" ] || getfattr -d -m - -e hex "$path"
  [ -L "$path" ] || [ ! -f "$path" ] || echo "$(cksum < "$path") $(( $(stat -c %b "$path") / 2048 )) MiB on disk"
done`;
