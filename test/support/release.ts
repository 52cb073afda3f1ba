import { cpSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { terminalEnv } from "./fresh-checkout.ts";
import { musterPath } from "./muster.ts";
import { runToEnd } from "./process.ts";

export const releasedCommit = "2eb10dc";

/** Builds the release from this checkout's history, with the dependencies that it had. Returns its `dist`. */
export async function buildRelease(folder: string): Promise<string> {
  mkdirSync(folder, { recursive: true });
  const steps = `git -C "$0" archive ${releasedCommit} > release.tar && tar -xf release.tar && npm ci --ignore-scripts && npm run build`;
  const { code, stdout, stderr } = await runToEnd("sh", ["-c", steps, resolve()], { cwd: folder, env: terminalEnv() });
  if (code !== 0)
    throw new Error(`cannot build ${releasedCommit}, which needs a clone with its history:\n${stdout}${stderr}`);
  return join(folder, "dist");
}

export const todaysBuild = dirname(musterPath);

/** Puts a build in `folder` in place of any that was there, as npm does under a running agent. Returns its `dist`. */
export function installBuild(dist: string, folder: string): string {
  rmSync(folder, { recursive: true, force: true });
  cpSync(dist, join(folder, "dist"), { recursive: true });
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  symlinkSync(join(dist, "../node_modules"), join(folder, "node_modules"));
  return join(folder, "dist");
}
