import { homedir } from "node:os";
import { join, relative } from "node:path";
import type { Mesh } from "@muster/client";
import { showJob } from "./show-job.ts";
import { paint, print } from "./terminal.ts";

const quoted = (word: string): string => (/^[\w./:=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** Runs a real job, and says what to type next. */
export async function runDemo(mesh: Mesh, dir: string, commandPath: string): Promise<void> {
  // `npx muster` would find a stranger's package if it were typed in another folder.
  const path = relative(process.cwd(), commandPath);
  const muster = `${quoted(path.startsWith("..") ? commandPath : `./${path}`)}${dir === join(homedir(), ".muster") ? "" : ` --dir ${quoted(dir)}`}`;
  const script = 'echo "$MUSTER_MEMBER_ID is up on $(uname -sm)"';

  print(`\n${paint("bold", `$ muster sh '*' ${quoted(script)}`)}`);
  await showJob(mesh.run("*", "cmd.run", { args: [script] }), { fold: false });
  print("\nThe mesh runs until you press Ctrl-C. In another terminal, in this folder, try:\n");
  for (const words of [
    "agents",
    "exec '*' -- sha256sum /bin/sh",
    "sh 'dev-[12]' --follow 'date; sleep 2; date'",
    "job list",
    "--help",
  ]) {
    print(`  ${muster} ${words}`);
  }
}
