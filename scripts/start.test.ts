import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";

const { scripts, engines } = JSON.parse(readFileSync(join(import.meta.dirname, "../package.json"), "utf8"));

/** Takes a while to stop, so that a test can tell whether npm waited. */
const command = `
  const limit = setTimeout(() => {}, process.argv.includes("--stay") ? 30_000 : 0);
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.on(signal, () => setTimeout(() => { console.log("stopped"); clearTimeout(limit); }, 200));
  }
  console.log("running", ...process.argv.slice(2));`;

const build = `
  import "tool";
  import { cpSync } from "node:fs";
  console.log("building");
  cpSync("command.js", "dist/muster.js");`;

let cwd: string;

function write(file: string, contents: string | object): void {
  mkdirSync(dirname(join(cwd, file)), { recursive: true });
  writeFileSync(join(cwd, file), typeof contents === "string" ? contents : JSON.stringify(contents));
}

/** Makes a checkout of a tiny project that has the real scripts and one dev dependency, which needs no registry. */
function lockProject(toolFolder: string, overrides: object = {}): void {
  write(`${toolFolder}/package.json`, { name: "tool", version: "1.0.0" });
  write(`${toolFolder}/index.js`, "");
  const devDependencies = { tool: `file:${toolFolder}`, [toolFolder]: `file:${toolFolder}` };
  write("package.json", { name: "tiny", type: "module", scripts, engines, devDependencies, ...overrides });
  rmSync(join(cwd, "package-lock.json"), { force: true });
  execFileSync("npm", ["install", "--package-lock-only", "--ignore-scripts", "--offline", "--silent"], { cwd });
}

function npm(args: string[], env: object = {}) {
  return spawnSync("npm", ["--silent", ...args], { cwd, env: { ...process.env, ...env }, encoding: "utf8" });
}

beforeEach(() => {
  cwd = mkdtempSync(join(tmpdir(), "muster-start-"));
  cpSync(import.meta.dirname, join(cwd, "scripts"), { recursive: true });
  write("scripts/build.js", build);
  write("command.js", command);
  lockProject("first");
});

afterEach(() => rmSync(cwd, { recursive: true }));

test("installs dev dependencies even in production, builds once, and passes arguments on", () => {
  const { status, stdout, stderr } = npm(["start", "--", "--agents", "2"], { NODE_ENV: "production" });
  expect(stderr.match(/Installing|building/g)).toEqual(["Installing", "building"]);
  expect(stdout).toBe("running dev --demo --agents 2\n");
  expect(status).toBe(0);
});

test("installs again only when the lock file asks for something else", () => {
  npm(["start"]);
  expect(npm(["start"]).stderr).not.toContain("Installing");
  const before = readFileSync(join(cwd, "node_modules/.package-lock.json"), "utf8");
  lockProject("second");
  write("node_modules/.package-lock.json", before);
  expect(npm(["start"]).stderr).toContain("Installing");
  expect(existsSync(join(cwd, "node_modules/second"))).toBe(true);
});

test("says which Node it needs before it installs anything", () => {
  lockProject("first", { engines: { node: ">=100.1" } });
  const { status, stderr } = npm(["start"]);
  expect(stderr).toContain(`needs Node 100.1 or later, and this is Node ${process.versions.node}`);
  expect(status).toBe(1);
  expect(existsSync(join(cwd, "node_modules/tool"))).toBe(false);
});

test("does not run an old build when the new one fails", () => {
  npm(["start"]);
  write("scripts/build.js", "process.exit(3);");
  expect(npm(["start"])).toMatchObject({ status: 1, stdout: "", stderr: "the build failed with status 3\n" });
});

test("prepares a build under the settings that `npm install -g` hands down", () => {
  const env = { ...process.env, npm_config_global: "true", npm_config_prefix: join(cwd, "prefix") };
  expect(spawnSync(process.execPath, ["scripts/prepare.js"], { cwd, env }).status).toBe(0);
  expect(existsSync(join(cwd, "dist/muster.js"))).toBe(true);
});

test.each(["SIGINT", "SIGTERM", "SIGKILL"] as const)("stops cleanly when npm alone gets %s", async (signal) => {
  const child = spawn("npm", ["--silent", "start", "--", "--stay"], { cwd, stdio: ["ignore", "pipe", "ignore"] });
  const [exited, closed] = [once(child, "exit"), once(child, "close")];
  let output = "";
  child.stdout.on("data", (chunk) => {
    output += chunk;
  });
  await expect.poll(() => output, { timeout: 60_000 }).toContain("running");
  child.kill(signal);
  const [status] = await exited;
  await closed;
  expect(output).toContain("stopped");
  // npm can have the command's status only if it waited for it.
  if (signal !== "SIGKILL") expect(status).toBe(0);
});
