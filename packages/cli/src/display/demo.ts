import { homedir } from "node:os";
import { join, relative } from "node:path";
import type { Mesh } from "@muster/client";
import { shellWord } from "@muster/text";
import { showJob } from "./show-job.ts";
import { paint, print } from "./terminal.ts";

/** Runs a real job, and says what to open and type next. */
export async function runDemo(mesh: Mesh, agents: number, dir: string, commandPath: string): Promise<void> {
  // `npx muster` would find a stranger's package if it were typed in another folder.
  const path = relative(process.cwd(), commandPath);
  const muster = `${shellWord(path.startsWith("..") ? commandPath : `./${path}`)}${dir === join(homedir(), ".muster") ? "" : ` --dir ${shellWord(dir)}`}`;
  const script = 'echo "$MUSTER_MEMBER_ID is up on $(uname -sm)"';

  if (agents > 0) {
    print(`\n${paint("bold", `$ muster sh '*' ${shellWord(script)}`)}`);
    await showJob(mesh.run("*", "cmd.run", { args: [script] }), { fold: false });
  }
  print("\nThis link opens the console, signed in. It works once, within 5 minutes:\n");
  print(`  ${await mesh.sessions.createLink()}`);
  print("\nThe mesh runs until you press Ctrl-C. In another terminal, in this folder, try:\n");
  for (const words of [
    "agents",
    "exec '*' -- sha256sum /bin/sh",
    "sh 'dev-[12]' --follow 'date; sleep 2; date'",
    "job list",
    "console",
    "--help",
  ]) {
    print(`  ${muster} ${words}`);
  }
}
