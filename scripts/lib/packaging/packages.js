// What each package holds and needs, whatever its format. The folder `packaging` has the files that it installs and
// the scripts that it runs.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../root.js";
import { agentUnit } from "./agent-unit.js";

/**
 * @typedef {object} Package
 * @property {string} name
 * @property {string} summary
 * @property {string[]} description its lines
 * @property {string} home where the release's tree goes
 * @property {Record<string, { text: string, mode?: number }>} files by path. Those in /etc are the administrator's.
 * @property {Record<string, string>} links the target of each, by its path
 * @property {Record<Format["name"], string[]>} needs other packages, besides Node's libraries
 */

/**
 * @typedef {object} Release
 * @property {string} tree the unpacked archive
 * @property {string} version
 * @property {string} revision counts the packagings of one version
 * @property {"x64" | "arm64"} arch
 * @property {string} glibc the oldest on which its Node runs
 * @property {readonly string[]} libraries those that its Node loads
 */

/**
 * @typedef {object} Job
 * @property {string} staged the package's files, laid out as they will be installed
 * @property {string} work for any other files
 * @property {string} out the folder for the package
 * @property {boolean} quick whether to compress fast and not well
 */

/**
 * @typedef {object} Format
 * @property {"deb" | "rpm"} name
 * @property {string} program
 * @property {string} advice for a machine that lacks the program
 * @property {(each: Package, release: Release, job: Job) => string} build returns the package's path
 */

export const maintainer = "The muster project <packages@muster.invalid>";

/** @param {string[]} path */
export function packagingFile(...path) {
  return readFileSync(join(root, "packaging", ...path), "utf8");
}

const units = "/usr/lib/systemd/system";
const about = "muster runs commands on a fleet of machines, and accounts for every machine.";

/** @type {Package} */
const agent = {
  name: "muster-agent",
  summary: "agent that runs a muster mesh's commands on this machine",
  description: [about, "This package has the agent, its systemd unit, and the Node that it runs on."],
  home: "/usr/lib/muster-agent",
  files: { [`${units}/muster-agent.service`]: { text: agentUnit("/usr/lib/muster-agent/bin/muster") } },
  links: {},
  // Debian always has flock.
  needs: { deb: [], rpm: ["/usr/bin/flock", "coreutils", "systemd"] },
};

/** @param {string} name */
const serverFile = (name) => ({ text: packagingFile("muster-server", name) });

/** @type {Package} */
const server = {
  name: "muster-server",
  summary: "services and command of a muster mesh",
  description: [
    about,
    "This package has the muster command, systemd units for the services and for",
    "their Redis, and the Node that they run on.",
  ],
  home: "/usr/lib/muster",
  files: {
    [`${units}/muster-server.service`]: serverFile("muster-server.service"),
    [`${units}/muster-redis.service`]: serverFile("muster-redis.service"),
    "/usr/lib/sysusers.d/muster-server.conf": serverFile("sysusers.conf"),
    "/etc/muster/redis.conf": serverFile("redis.conf"),
    // Passwords and keys for S3 may go in it.
    "/etc/muster/server.env": { ...serverFile("server.env"), mode: 0o600 },
  },
  links: { "/usr/bin/muster": "../lib/muster/bin/muster" },
  needs: { deb: ["redis-server (>= 5:6.0)", "systemd"], rpm: ["redis >= 6.0", "systemd"] },
};

export const packages = [agent, server];
