import { spawnSync } from "node:child_process";

/** Its message says all that a person needs. */
export class PackagingError extends Error {}

/**
 * @param {string} program
 * @param {string} advice
 */
export function checkInstalled(program, advice) {
  if (spawnSync(program, ["--version"]).error) throw new PackagingError(`${program} is not on PATH: ${advice}`);
}

/**
 * Runs a program to its end. What it prints is shown only if it fails.
 *
 * @param {string} program
 * @param {string[]} args
 */
export function tool(program, args) {
  const { error, status, stderr } = spawnSync(program, args, { encoding: "utf8", stdio: ["ignore", "ignore", "pipe"] });
  if (status !== 0) throw new PackagingError(`${program} failed: ${error?.message ?? stderr.trim()}`);
}
