import { existsSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { MusterError, readJsonFile } from "@muster/protocol";
import { Installation } from "./installation.ts";
import { packagedAgentDir } from "./owner.ts";
import { placesFor } from "./places.ts";
import { serviceFor } from "./service-for.ts";

/** Undoes the installation that `release`, an unpacked release, is a version of. */
export async function uninstall(release: string, say: (line: string) => void): Promise<void> {
  const installation = new Installation(dirname(dirname(release)));
  if (basename(dirname(release)) !== "versions" || !existsSync(installation.path("format")))
    throw new MusterError("FAILED_PRECONDITION", "this muster was not installed by a line: run the one that was");
  const places = placesFor(installation.root);
  if (statSync(installation.root).uid !== process.getuid?.())
    throw new MusterError("PERMISSION_DENIED", `${installation.root} is another user's: run this as that user`);
  const identity = join(places.agentDir, "agent.json");
  const id = existsSync(identity) && readJsonFile(identity).id;

  (await serviceFor(installation, places, release).remove()).forEach(say);
  // The program goes last, so that this can be run again if it is cut short.
  const isPackages = places.scope === "system" && existsSync(packagedAgentDir);
  for (const path of isPackages ? [places.root] : [places.agentDir, places.settingsFile, places.root]) {
    rmSync(path, { recursive: true, force: true, maxRetries: 3 });
    if (!path.startsWith(`${places.root}/`)) say(`deleted ${path}`);
  }
  if (isPackages) say(`kept ${places.agentDir} and ${places.settingsFile}, which the agent's package uses`);
  else if (id) say(`the mesh still lists this machine, until you run: muster remove ${id}`);
}
