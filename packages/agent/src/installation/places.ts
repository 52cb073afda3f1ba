import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { quote } from "@muster/base";
import { invalid } from "@muster/protocol";

/** Where an installation keeps things. */
export interface Places {
  readonly root: string;
  readonly agentDir: string;
  readonly settingsFile: string;
  /** Whose it is, which decides how it starts at boot. One in a folder of the user's choosing does not. */
  readonly scope: "system" | "user" | "folder";
}

const systemRoot = "/opt/muster-agent";

/** The system's folder and settings are those of deploy/muster-agent.service, so an agent that ran under it stays itself. */
export function placesFor(into: string | undefined): Places {
  const isRoot = process.getuid?.() === 0;
  const usual = realPathOf(isRoot ? systemRoot : join(homedir(), ".local/share/muster-agent"));
  const root = into === undefined ? usual : realPathOf(resolve(into));
  // A crontab has no way to quote these.
  if (/[%\p{Cc}]/u.test(root)) throw invalid(`cannot install in ${quote(root)}, which has a % or a control character`);
  if (isRoot && root === usual)
    return { root, agentDir: "/var/lib/muster-agent", settingsFile: "/etc/muster/agent.env", scope: "system" };
  const scope = root === usual ? "user" : "folder";
  return { root, agentDir: join(root, "data"), settingsFile: join(root, "agent.env"), scope };
}

/** An installed program finds its folder by its own real path. This gives that for a folder that may not exist yet. */
function realPathOf(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPathOf(dirname(path)), basename(path));
}
