import { chmodSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { writeDurably } from "@muster/base";
import { version } from "@muster/protocol";
import { type Installation, installationFormat } from "./installation.ts";
import type { Places } from "./places.ts";
import { runTool } from "./run-tool.ts";

/**
 * Lays out an installation, and returns whether it installed `release`. To change an agent that is online is an upgrade's
 * job, so `onlineVersion` stays. Any other version is replaced, which is the way to mend a broken one.
 */
export async function putFiles(
  installation: Installation,
  places: Places,
  release: string,
  onlineVersion: string | undefined,
): Promise<boolean> {
  mkdirSync(places.root, { recursive: true });
  writeDurably(installation.path("format"), `${installationFormat}\n`, 0o644);
  mkdirSync(installation.path("versions"), { recursive: true });
  // A module that runs as another user runs this Node.
  for (const folder of [places.root, installation.path("versions")]) chmodSync(folder, 0o755);
  writeDurably(installation.path("launcher"), readFileSync(join(release, "lib/dist/shell/launcher"), "utf8"), 0o755);
  for (const [name, target] of Object.entries({ data: places.agentDir, "agent.env": places.settingsFile })) {
    if (target === installation.path(name)) continue;
    const draft = installation.path(`.${name}`);
    rmSync(draft, { force: true });
    symlinkSync(target, draft);
    renameSync(draft, installation.path(name));
  }

  if (installation.versionAt("next") ?? installation.versionAt("trial")) return false;
  if (onlineVersion !== undefined) {
    // An attempt that was cut short may have named another, while this agent was away.
    installation.link("current", onlineVersion);
    return false;
  }
  const printed = await runTool(installation.path("current/bin/muster"), ["--version"]).catch(() => "");
  if (printed.trim() === version) return false;
  await installation.addVersion(version, (draft) =>
    runTool("cp", ["--recursive", "--preserve=mode", "--reflink=auto", release, join(draft, "muster")]),
  );
  installation.link("current", version);
  return true;
}
