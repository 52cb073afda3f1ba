// This runs before anything is installed, so it and its imports use only Node's own modules.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isInstalled } from "./installed.js";
import { nodeVersionProblem } from "./node-version.js";
import { root } from "./root.js";
import { run } from "./run.js";

const installFlags = [
  // Whatever NODE_ENV or the user's settings say.
  "--include=dev",
  "--include=optional",
  // No dependency needs its install script, and ours would build a second time.
  "--ignore-scripts",
  // An outer npm hands its flags down through the environment. Under `npm install -g` from git, that is also why
  // npm's own attempt to install the dev dependencies leaves none.
  "--global=false",
  "--location=project",
  "--install-links=false",
  "--dry-run=false",
  "--no-audit",
  "--no-fund",
];

/** Installs the dependencies unless they are current. Exits, saying why, if it cannot. */
export async function install() {
  const { engines } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const problem = nodeVersionProblem(process.versions.node, engines.node);
  if (problem) fail(problem);
  if (isInstalled(root)) return;
  console.error("Installing dependencies with npm ci");
  await step("npm ci", "npm", ["ci", ...installFlags]);
}

/** Installs, then builds dist/. Exits, saying why, if it cannot. */
export async function setUp() {
  await install();
  await step("the build", process.execPath, [join(root, "scripts", "build.js")]);
}

/**
 * @param {string} name
 * @param {string} command
 * @param {string[]} args
 */
async function step(name, command, args) {
  // Standard output belongs to whatever comes after, such as the answer of `npm pack --json`.
  const status = await run(command, args, { stdio: ["ignore", 2, 2] });
  if (status !== 0) fail(`${name} failed with status ${status}`);
}

/** @param {string} message */
function fail(message) {
  console.error(message);
  process.exit(1);
}
