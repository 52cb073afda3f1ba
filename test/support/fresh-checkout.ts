import { execFileSync } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { cleanEnv } from "./process.ts";

/** Copies what a clone would hold if the working tree were committed now. */
export function copyCheckout(to: string): void {
  const listing = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    encoding: "utf8",
  });
  for (const path of listing.split("\0").filter(existsSync)) cpSync(path, join(to, path));
}

/** The environment of a user's terminal: nothing that `npm test` or a git hook added leads back to this checkout. */
export function terminalEnv(extra: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const added = /^(npm_(?!config_)|npm_config_local_prefix$|INIT_CWD$|NODE_ENV$|GIT_(DIR|INDEX_FILE|WORK_TREE)$)/;
  const kept = Object.entries(cleanEnv()).filter(([name]) => !added.test(name));
  const path = (process.env.PATH ?? "").split(delimiter).filter((folder) => !folder.endsWith("node_modules/.bin"));
  return {
    ...Object.fromEntries(kept),
    PATH: path.join(delimiter),
    NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS,
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    npm_config_fund: "false",
    npm_config_update_notifier: "false",
    ...extra,
  };
}
