import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { invalid, MusterError } from "@muster/protocol";
import { lockFile } from "../lock.ts";
import type { Installation } from "./installation.ts";
import { howToUpgrade, packagedAgentDir } from "./owner.ts";
import type { Places } from "./places.ts";
import type { Service } from "./service.ts";

const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);

/** Refuses to take the place of anything but an earlier installation, or an agent that is stopped or under muster's unit. */
export async function checkRoom(installation: Installation, { root, agentDir, scope }: Places, service: Service) {
  if (scope === "system" && existsSync(packagedAgentDir))
    throw new MusterError("FAILED_PRECONDITION", howToUpgrade(join(packagedAgentDir, "lib")));
  await service.check();
  if (existsSync(installation.path("format"))) return;

  // Undoing the installation deletes the folder, so it may hold only what an agent or an earlier attempt left.
  const data = namesIn(installation.path("data"));
  const isAgents = data.includes("agent.json") || data.every((name) => /^(key\.pem|agent\.json\.)/.test(name));
  const isOwn = (name: string): boolean =>
    /^(format\..*\.tmp|\.muster-install)$/.test(name) || (name === "data" && isAgents);
  if (!namesIn(root).every(isOwn)) throw invalid(`${root} is not empty: choose another folder with --into`);

  const lock = join(agentDir, "lock");
  if (existsSync(lock) && !service.replacesAgent)
    (await lockFile(lock, `an agent is running on ${agentDir}: stop it with SIGTERM first`)).release();
}
