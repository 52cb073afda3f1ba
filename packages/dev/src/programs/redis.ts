import { condaForge } from "./conda-forge.ts";
import { debian } from "./debian.ts";
import { findProgram } from "./find-program.ts";
import type { OnProgress, Recipe } from "./recipe.ts";

export const redis: Recipe = {
  name: "redis-server",
  commands: ["redis-server", "valkey-server"],
  // The stores use no command that is newer than Redis 6.0, which Ubuntu 22.04 has.
  probe: { args: ["--version"], prints: /\bv=([6-9]|\d{2,})\./ },
  sources: [
    // redis-server holds only a link to the executable in redis-tools.
    debian({ packages: ["redis-server", "redis-tools"], executable: "/usr/bin/redis-server" }),
    condaForge({ packages: ["redis-server>=7"], command: "redis-server" }),
  ],
  advice: "install Redis 6 or later, or Valkey, for example with `sudo apt-get install redis-server`",
};

/** The absolute path of an executable that takes redis-server's arguments, and whose pid is the server's. */
export function findRedis(onProgress: OnProgress): Promise<string> {
  return findProgram(redis, onProgress);
}
