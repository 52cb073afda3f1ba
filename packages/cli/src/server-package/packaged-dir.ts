import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { loginFileName } from "@muster/protocol";

/** The folder that muster-server.service serves. Undefined unless this command came in the package muster-server. */
export function packagedDir(): string | undefined {
  const isPackaged =
    process.execPath === "/usr/lib/muster/lib/node" && existsSync("/usr/lib/muster/lib/package-manager");
  return isPackaged ? "/var/lib/muster" : undefined;
}

/** That folder, for a user who can enter it and has no credentials in ~/.muster. */
export function packagedClientDir(): string | undefined {
  const dir = packagedDir();
  if (dir === undefined || !existsSync(join(dir, "client.json"))) return undefined;
  return ["client.json", loginFileName].some((name) => existsSync(join(homedir(), ".muster", name))) ? undefined : dir;
}
