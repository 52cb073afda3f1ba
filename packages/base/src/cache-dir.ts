import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";

/** Where the user's programs keep what they can make again. */
export function userCacheDir(): string {
  const configured = process.env.XDG_CACHE_HOME;
  return configured && isAbsolute(configured) ? configured : join(homedir(), ".cache");
}
