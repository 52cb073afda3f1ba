import { execFileSync } from "node:child_process";
import {
  chmodSync,
  chownSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import { basename, join } from "node:path";
import { version } from "@muster/protocol";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { identify, isAlive, signalProcess } from "../../packages/agent/src/supervisor/process-table.ts";
import { only, sh, sharedMesh } from "../support/fixtures.ts";
import { agentProcess, InstalledAgent } from "../support/installed-agent.ts";
import { scratchDir } from "../support/muster.ts";
import { freePort } from "../support/network.ts";
import { cleanEnv, runToEnd, until } from "../support/process.ts";
import { program, uses } from "../support/programs.ts";
import { addRelease } from "../support/releases.ts";
import { TestMesh } from "../support/test-mesh.ts";

await uses("curl");

const mesh = sharedMesh({ web: true });
beforeAll(() => addRelease(mesh(), version));

async function newLine(...flags: string[]): Promise<string> {
  const { code, stdout } = await mesh().muster("token", "create", "join", "--install", ...flags);
  expect([code, stdout.split("\n").length]).toEqual([0, 2]);
  return stdout.trim();
}

/** A PATH on which these programs are shell scripts. */
function pathWith(scripts: Record<string, string>): NodeJS.ProcessEnv {
  const bin = mkdtempSync(join(mesh().root, "bin-"));
  for (const [name, text] of Object.entries(scripts))
    writeFileSync(join(bin, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  return { PATH: `${bin}:${process.env.PATH}` };
}

/** All that the line and the agent may count on. Each is from one of Debian's essential packages. */
const essential =
  "cat cp cut dirname flock getconf grep head id mkdir mkfifo mktemp mv readlink rm sed setpriv sh sha256sum sleep sort sync tail tar gzip tr uname";

test("installs into the home of a user who is not root, with only essential programs and curl, and can be undone", async () => {
  const [home, bin] = [scratchDir(), scratchDir()];
  const agent = new InstalledAgent(mesh(), "plain", join(home, ".local/share/muster-agent"));
  onTestFinished(() => {
    agent.kill();
    for (const folder of [home, bin]) rmSync(folder, { recursive: true, force: true });
  });
  // Each program notes its arguments and its environment.
  const found = execFileSync("sh", ["-c", `for name in ${essential}; do command -v $name; done`], { encoding: "utf8" });
  for (const path of [...found.trim().split("\n"), await program("curl")]) {
    const note = `echo "\${0##*/} \${MUSTER_JOIN:+sees-the-token} $*" >> ${home}/calls`;
    writeFileSync(join(bin, basename(path)), `#!/bin/sh\n${note}\nexec ${path} "$@"\n`, { mode: 0o755 });
  }
  writeFileSync(join(home, "line"), `${await newLine("--label", "role=web")} --id plain\n`);
  const user = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : {};
  chmodSync(bin, 0o755);
  if (user.uid) chownSync(home, user.uid, user.gid);
  const options = { ...user, cwd: "/", env: { PATH: bin, HOME: home } };
  const asUser = (...args: string[]) => runToEnd("/bin/sh", args, options);

  const { code, stdout } = await asUser(join(home, "line"));
  expect([code, stdout.split("\n").slice(1)]).toEqual([
    0,
    [
      "joined the mesh as plain",
      `installed muster ${version} in ${agent.root}`,
      `keeps its identity in ${agent.root}/data, and its settings in ${agent.root}/agent.env`,
      `runs it in the background, with its log in ${agent.root}/agent.log`,
      `it will NOT start at boot, unless you have something run: ${agent.root}/launcher loop`,
      "plain is online",
      `to undo all this: ${agent.root}/current/bin/muster agent uninstall`,
      "",
    ],
  ]);
  expect((await mesh().client.members("plain")).members).toMatchObject([{ online: true, labels: { role: "web" } }]);
  expect((await only(sh(mesh(), "plain", "id -u"))).stdout).toBe(`${user.uid ?? process.getuid?.()}\n`);

  const calls = readFileSync(join(home, "calls"), "utf8");
  expect(calls).not.toContain("muster-join.");
  // Only the installer's shell, and the programs with which bin/muster finds its folder.
  expect(new Set(calls.match(/^\S+(?= sees-the-token)/gm))).toEqual(new Set(["sh", "dirname", "readlink"]));
  expect((await runToEnd("grep", ["-rlE", "muster-join\\.[A-Za-z0-9_-]{10}", agent.root])).stdout).toBe("");
  for (const pid of agent.pids()) expect(readFileSync(`/proc/${pid}/environ`, "utf8")).not.toContain("muster-join.");

  const table = join(home, "crontab");
  writeFileSync(join(bin, "crontab"), `#!/bin/sh\nif [ "$1" = -l ]; then cat ${table}; else cat > ${table}; fi\n`, {
    mode: 0o755,
  });
  await asUser("-c", "echo '0 3 * * * backup' | crontab -");
  for (const _ of [1, 2]) expect((await asUser(join(home, "line"))).stdout).toContain("starts it at boot");
  expect(readFileSync(table, "utf8")).toBe(`0 3 * * * backup\n@reboot ${agent.root}/launcher loop\n`);

  expect(await asUser("-c", stdout.replace(/.*to undo all this: /s, ""))).toMatchObject({ code: 0, stderr: "" });
  expect([agent.pids(agentProcess), readdirSync(join(home, ".local/share"))]).toEqual([[], []]);
  expect(readFileSync(table, "utf8")).toBe("0 3 * * * backup\n");
  await mesh().untilOnline("plain", false);
});

test("is safe to run twice, and its token lets in one machine unless asked otherwise", async () => {
  const [agent, other] = [new InstalledAgent(mesh(), "twice"), new InstalledAgent(mesh(), "other")];
  const line = await newLine();
  expect(await agent.install(line)).toMatchObject({ code: 0 });
  const before = agent.pids(agentProcess);
  expect(await agent.install(line)).toMatchObject({ code: 0, stdout: expect.stringContaining("has joined already") });
  expect(agent.pids(agentProcess)).toEqual(before);

  expect(await other.install(line)).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("used as often as it allows"),
  });
  expect(existsSync(other.root)).toBe(false);
  await newLine("--uses", "5", "--name", "five");
  expect((await mesh().client.tokens.list()).find(({ name }) => name === "five")?.usesLeft).toBe(5);
});

test("keeps the agent's options, and restarts it when they or the saved file change", async () => {
  const agent = new InstalledAgent(mesh(), "limited");
  const line = await newLine();
  const reasonOf = async (name: string) => (await only(mesh().client.run("limited", name))).reason;
  await agent.install(line, "--allow 'test.*' --context-idle 90s");
  expect([await reasonOf("test.ping"), await reasonOf("facts.get")]).toEqual([undefined, "not_allowed"]);

  writeFileSync(agent.path("agent.env"), "\ufeffMUSTER_ALLOW = facts.*\r\n\r\n# a note\r\nMUSTER_MAX_RUNS=\r\n");
  expect(await agent.install(line, "--log-level warn")).toMatchObject({ code: 0 });
  expect([await reasonOf("test.ping"), await reasonOf("facts.get")]).toEqual(["not_allowed", undefined]);
});

test("an agent refuses a file of settings with a line that it cannot read", async () => {
  const path = join(mesh().root, "wrong.env");
  writeFileSync(path, "\nMUSTER_ALLOW test.*\n");
  expect(await mesh().spawnAgent("wrong", "--settings", path).finished).toMatchObject({
    code: 2,
    stderr: `muster: cannot read ${path}, line 2: it is not NAME=VALUE\n`,
  });
});

test.each(["tar", "cp", "sync"])("is safe to cut short in %s", async (name) => {
  const agent = new InstalledAgent(mesh(), `cut-${name}`);
  const line = await newLine();
  const real = execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim();
  const env = pathWith({
    [name]: `${real} "$@"; touch ${agent.root}.reached; while [ -d ${mesh().root} ]; do sleep 0.1; done`,
  });
  const cut = agent.install(line, "", env);
  await until(`${name} to be reached`, () => existsSync(`${agent.root}.reached`));
  agent.kill();
  expect((await cut).code).not.toBe(0);

  expect(await agent.install(line)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`cut-${name} is online`),
  });
  expect([agent.has(".muster-install"), readdirSync(agent.path("versions"))]).toEqual([false, [version]]);
});

test.each([
  [{ uname: '[ "$1" = -s ] && echo Linux || echo riscv64' }, "this machine is riscv64"],
  [{ uname: "echo Darwin" }, "the agent runs on Linux, and this is Darwin"],
  [
    { uname: `[ "$1" = -s ] && echo Linux || echo ${process.arch === "x64" ? "aarch64" : "x86_64"}` },
    "add one with `muster release add`",
  ],
  [{ getconf: "exit 1", ldd: "echo 'musl libc (x86_64)' >&2" }, "needs glibc 2.28 or later, and this machine has musl"],
  [{ getconf: "echo glibc 2.9" }, "needs glibc 2.28 or later, and this machine has glibc 2.9"],
])("names a machine that it does not fit, and changes nothing: %j", async (scripts, message) => {
  const agent = new InstalledAgent(mesh(), "unfit");
  const { line } = await mesh().client.releases.installLine();
  expect(await agent.install(line, "", pathWith(scripts))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(message),
  });
  expect(existsSync(agent.root)).toBe(false);
});

test.each(["installer", "archive"])("runs nothing of an %s that was changed on the way", async (part) => {
  const agent = new InstalledAgent(mesh(), `changed-${part}`);
  const { line } = await mesh().client.releases.installLine();
  const sha256 = line.slice(-64);
  const [port, ran] = [await freePort(), join(mesh().root, `ran-${part}`)];
  const proxy = createServer(async ({ url = "" }, response) => {
    const bytes = Buffer.from(await (await fetch(mesh().webUrl + url)).arrayBuffer());
    const isChanged = url.endsWith(sha256) === (part === "archive");
    response.end(
      isChanged
        ? Buffer.concat([Buffer.from(part === "archive" ? "" : `touch ${ran}\n`), bytes, Buffer.alloc(1)])
        : bytes,
    );
  }).listen(port, "127.0.0.1");
  onTestFinished(() => void proxy.close());

  const { code, stderr } = await agent.install(line.replaceAll(mesh().webUrl, `http://127.0.0.1:${port}`));
  expect([code, stderr]).toEqual([1, expect.stringMatching(/did NOT match|does not have the SHA-256/)]);
  expect([existsSync(ran), agent.has("data"), agent.has(".muster-install")]).toEqual([false, false, false]);
});

test.each(["precious", "data/precious"])(
  "refuses a folder that holds %s, since undoing would delete that",
  async (name) => {
    const agent = new InstalledAgent(mesh(), `crowded-${name.length}`);
    mkdirSync(agent.path(name), { recursive: true });
    expect(await agent.install(await newLine())).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("is not empty"),
    });
    expect(readdirSync(agent.root, { recursive: true }).at(-1)).toBe(name);
  },
);

test("the installer deletes no file but the line's copy of itself", async () => {
  const shell = join(mesh().root, "sh");
  copyFileSync("/bin/sh", shell);
  const piped = await runToEnd("sh", ["-c", `${shell} < dist/shell/install.sh`]);
  expect([piped.code, piped.stderr, existsSync(shell)]).toEqual([
    2,
    expect.stringContaining("this is for the line"),
    true,
  ]);
});

test("run again, it applies settings that an attempt left unapplied, takes back wrong ones, and replaces a hung agent", async () => {
  symlinkSync(mkdtempSync(join(mesh().root, "real-")), join(mesh().root, "link"));
  const agent = new InstalledAgent(mesh(), "again", join(realpathSync(join(mesh().root, "link")), "agent"));
  const line = `${await newLine()} --into ${join(mesh().root, "link/agent")} --id again`;
  const rerun = (more = "", env = {}) => runToEnd("sh", ["-c", `${line} ${more}`], { env: cleanEnv(env) });
  const reasonOf = async (name: string) =>
    (await only(mesh().client.run("again", name, { waitOnlineMs: 60_000 }))).reason;
  const ca = join(mesh().dir, "ca.pem");
  await rerun("", { NODE_EXTRA_CA_CERTS: ca });
  expect(readFileSync(`/proc/${agent.pids(agentProcess)[0]}/environ`, "utf8")).toContain(`NODE_EXTRA_CA_CERTS=${ca}\0`);

  writeFileSync(agent.path("agent.env"), "MUSTER_ALLOW='test.*'\n");
  expect([(await rerun("--allow 'test.*'")).code, await reasonOf("facts.get")]).toEqual([0, "not_allowed"]);

  expect((await rerun("--allow-forward db:notaport/99")).code).toBe(2);
  // The installer can read this file, and the agent, which has another working folder, cannot.
  const wrong = await rerun("--facts /proc/self/cwd/package.json");
  expect([wrong.code, wrong.stdout]).toEqual([3, expect.stringContaining("agent.env back")]);
  expect([await reasonOf("test.ping"), await reasonOf("facts.get")]).toEqual([undefined, "not_allowed"]);

  const hung = identify(agent.pids(agentProcess)[0]);
  signalProcess(hung, "SIGSTOP");
  expect([(await rerun()).code, isAlive(hung), await reasonOf("test.ping")]).toEqual([0, false, undefined]);
  await runToEnd(join(mesh().root, "link/agent/current/bin/muster"), ["agent", "uninstall"]);
  await until("all its processes to end", () => agent.pids().length === 0);
}, 240_000);

test("says at once why an agent does not come online", async () => {
  const agent = await InstalledAgent.start(mesh(), "removed");
  await mesh().muster("remove", "removed");
  await until("the agent to stop", () => readFileSync(agent.path("status.json"), "utf8").includes("failed"));
  expect(await agent.install(await newLine())).toMatchObject({
    code: 3,
    stdout: expect.stringContaining("to undo all this"),
    stderr: expect.stringMatching(/the agent stopped: .*removed/),
  });
});

test("keeps the version of an agent that is online, and replaces that of one that is not", async () => {
  await addRelease(mesh(), "0.1.5");
  const agent = await InstalledAgent.start(mesh(), "older", "0.1.5");
  const line = (await mesh().muster("release", "line")).stdout.trim();
  expect(line).not.toContain("MUSTER_JOIN");
  expect((await agent.install(line)).stdout).toContain("and stays: `muster upgrade older` changes it");
  agent.kill();
  expect(await agent.install(line)).toMatchObject({ code: 0 });
  expect((await mesh().client.members("older")).members).toMatchObject([{ online: true, version }]);
});

test("with no gateway, --install says how to turn it on, and makes no token", async () => {
  const bare = await TestMesh.start();
  onTestFinished(() => bare.stop());
  const before = await bare.client.tokens.list();
  expect(await bare.muster("token", "create", "join", "--install")).toMatchObject({
    code: 3,
    stdout: "",
    stderr: expect.stringContaining("give `muster serve` --web-listen"),
  });
  expect(await bare.client.tokens.list()).toEqual(before);
});
