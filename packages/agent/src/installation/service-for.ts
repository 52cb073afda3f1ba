import type { Installation } from "./installation.ts";
import { LoopService } from "./loop.ts";
import type { Places } from "./places.ts";
import type { Service } from "./service.ts";
import { hasSystemd, SystemdService } from "./systemd.ts";

export function serviceFor(installation: Installation, { scope }: Places, release: string): Service {
  return scope === "system" && hasSystemd()
    ? new SystemdService(installation, release)
    : new LoopService(installation, scope !== "folder");
}
