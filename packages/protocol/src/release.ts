import { quote } from "@muster/base";
import { invalid } from "./error.ts";
import type { Invocation, Release } from "./generated/index.ts";
import { fromStruct } from "./struct.ts";
import { parseDuration } from "./time.ts";

/** The version of an agent's folder, its journal included. */
export const agentFolderFormat = 1;

/** The functions whose jobs carry a release. See Invocation.releases. */
export const upgradeFunction = "agent.upgrade";
export const installFunction = "agent.install";

/** How long a new agent has to prove itself, unless its job says otherwise. */
export const defaultTrialMs = 60_000;
/** It must stay connected for half of this. */
export const minTrialMs = 10_000;

/** Node's name for each architecture that a release may have, by the kernel's. */
export const architectures: Readonly<Record<string, "x64" | "arm64">> = { x86_64: "x64", aarch64: "arm64" };

/** A version names a folder on every machine, so one from outside must pass this first. */
export function isVersion(text: string): boolean {
  return text.length <= 64 && /^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$/.test(text);
}

export function checkVersion(text: string): void {
  if (!isVersion(text)) throw invalid(`${quote(text)} is not a version, such as 1.4.0 or 1.5.0-rc.1`);
}

/** For sorting. Numbers count as numbers, and a version with a suffix comes before the same one without. */
export function compareVersions(a: string, b: string): number {
  const keyOf = (version: string): string => (version.includes("-") ? version.replace("-", " a") : `${version} b`);
  return keyOf(a).localeCompare(keyOf(b), "en", { numeric: true });
}

/** How install.sh is told of a version's archives. */
export function installerArgument(releases: readonly Release[]): string {
  return releases.map(({ arch, glibc, sha256 }) => [arch, glibc, sha256].join()).join("+");
}

/** How long the new agent of an upgrade has to prove itself. */
export function trialMsOf({ kwargs }: Pick<Invocation, "kwargs">): number {
  const { trial } = fromStruct(kwargs);
  return trial === undefined ? defaultTrialMs : parseDuration(String(trial));
}

/** `problem` is ListReleasesResponse.own_problem. */
export function howToAddOwn(problem: string): string {
  const advice = "make an archive with `npm run pack-agent -- --node PATH`, and give it to `muster release add`";
  return `the mesh cannot pack its own release, since ${problem}: ${advice}`;
}
