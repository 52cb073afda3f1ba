import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { defaultTimes } from "../../packages/cli/src/layout.ts";
import { copyCheckout, terminalEnv } from "../support/fresh-checkout.ts";
import { jsonLines, scratchDir } from "../support/muster.ts";
import { Process, runToEnd } from "../support/process.ts";
import { program, uses } from "../support/programs.ts";
import { smokeTest } from "../support/smoke-test.ts";

await uses("git", "newest-node", "oldest-node");

const root = scratchDir();
const source = join(root, "source");
const gitUrl = `git+${pathToFileURL(source)}`;
const env = terminalEnv();

async function succeed(cwd: string, program: string, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await runToEnd(program, args, { cwd, env });
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

async function pack(): Promise<string> {
  const [{ filename }] = JSON.parse(await succeed(source, "npm", "pack", "--json", "--pack-destination", root));
  return join(root, filename);
}

async function expectWorkingMesh(muster: string, cwd: string): Promise<void> {
  const options = { cwd, env: { ...env, MUSTER_DIR: join(cwd, "mesh") } };
  const dev = new Process(muster, ["dev", "--port", "0", "--agents", "1"], options);
  onTestFinished(async () => void (await dev.stop()));
  await dev.prints(/^ready/m);
  const { code, stdout } = await runToEnd(muster, ["sh", "*", "--json", "echo $((6 * 7))"], options);
  expect(jsonLines(stdout)).toMatchObject([{ agent: "dev-1", status: "succeeded", stdout: "42\n" }]);
  expect(code).toBe(0);
}

beforeAll(async () => {
  copyCheckout(source);
  const settings = ["user.name=test", "user.email=test@example.com", "commit.gpgsign=false"];
  await succeed(source, "git", "init");
  await succeed(source, "git", "add", ".");
  await succeed(source, "git", ...settings.flatMap((setting) => ["-c", setting]), "commit", "--no-verify", "-m", "all");
});

afterAll(() => rmSync(root, { recursive: true, force: true }));

describe("installed in a project from a tarball", () => {
  const project = join(root, "project");
  const installed = join(project, "node_modules/muster-mesh");

  function typeCheck(body: string) {
    writeFileSync(join(project, "main.ts"), `import { connect, type Result } from "muster-mesh";\n${body}\n`);
    const flags = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2022"];
    return runToEnd(resolve("node_modules/.bin/tsc"), [...flags, "main.ts"], { cwd: project, env });
  }

  beforeAll(async () => {
    mkdirSync(project);
    writeFileSync(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }));
    await succeed(project, "npm", "install", await pack());
  }, 600_000);

  test("runs a mesh, and a command on it", () => expectWorkingMesh(join(project, "node_modules/.bin/muster"), project));

  test.each(["oldest-node", "newest-node"] as const)("passes a smoke test on the %s", async (name) => {
    await smokeTest(await program(name), project);
  });

  // Node keeps some warnings from code that lies in node_modules. The image's does not lie there.
  test("passes it outside node_modules too", async () => {
    const linked = join(project, "linked");
    cpSync(installed, join(linked, "package"), { recursive: true });
    mkdirSync(join(linked, "node_modules/.bin"), { recursive: true });
    symlinkSync("../package", join(linked, "node_modules/muster-mesh"));
    symlinkSync("../muster-mesh/dist/muster.js", join(linked, "node_modules/.bin/muster"));
    await smokeTest(await program("newest-node"), linked);
  });

  test("asks for the Node that the oldest is", () => {
    expect(JSON.parse(readFileSync(join(installed, "package.json"), "utf8")).engines).toEqual({ node: ">=20.19" });
  });

  test("has the .proto files and the systemd unit", () => {
    const protos = readdirSync("proto/muster/v1").map((name) => join("proto/muster/v1", name));
    for (const path of [...protos, "deploy/muster-agent.service"]) {
      expect(readFileSync(join(installed, path), "utf8")).toBe(readFileSync(path, "utf8"));
    }
  });

  test("has types that accept a right use", async () => {
    const checked = await typeCheck(`
      const mesh = await connect({ dir: "mesh" });
      const results: Result[] = [];
      for await (const result of mesh.run("web-*", "cmd.run", { args: ["uptime"] })) results.push(result);
      await mesh.close();`);
    expect(checked).toMatchObject({ code: 0, stdout: "" });
  });

  test("has the reactor, with its types", async () => {
    const checked = await typeCheck(`
      import { on } from "muster-mesh/reactor";
      on.create("agent", { id: "x" }, ({ body }) => body.online && body.nothing);`);
    expect(checked.stdout).toMatch(/^main\.ts\(4.*'nothing' does not exist[^\n]*\n$/);
  });

  test("has types that refuse a wrong one", async () => {
    const { stdout } = await typeCheck(`
      const mesh = await connect();
      mesh.run("*", "cmd.run", { args: 7 });
      export const status: Result["status"] = "fine";`);
    expect(stdout.match(/^main\.ts\(\d+/gm)).toEqual(["main.ts(4", "main.ts(5"]);
  });
});

test("git gives a checkout LF, whatever core.autocrlf says", async () => {
  await succeed(root, "git", "-c", "core.autocrlf=true", "clone", source, "windows");
  expect(await succeed(join(root, "windows"), "git", "ls-files", "--eol")).not.toContain("w/crlf");
});

test("the image's steps make a mesh of a checkout with CRLF that only its owner can read", async () => {
  const image = join(root, "image");
  copyCheckout(image);
  const sentToDocker = readFileSync(".dockerignore", "utf8").match(/(?<=^!).*/gm) ?? [];
  for (const name of readdirSync(image))
    if (!sentToDocker.includes(name)) rmSync(join(image, name), { recursive: true });
  const spoil = "grep -rlI '' . | xargs sed -i 's/$/\\r/' && chmod -R go= .";
  await succeed(image, "sh", "-c", spoil);
  symlinkSync(resolve("node_modules"), join(image, "node_modules"));
  const [first = "", ...others] = readFileSync("Dockerfile", "utf8")
    .split(/^FROM /m)
    .slice(1);
  // The dependencies are there already.
  const steps = [...first.matchAll(/^RUN (.*)/gm)].map(([, step = ""]) => step.replace(/npm ci( --\S+)*/, "true"));
  await succeed(image, "sh", "-ec", ["umask 077", ...steps].join("\n"));

  expect(others.join("").match(/^COPY (?!--from=build )/gm)).toBeNull();
  expect(await succeed(image, "find", "dist", "deploy", "proto", "package.json", "!", "-perm", "-o=r")).toBe("");
  mkdirSync(join(image, "bin"));
  symlinkSync(join(image, "dist/muster.js"), join(image, "bin/muster"));
  const variables = [`PATH=${image}/bin:${env.PATH}`, `REDIS_SECRET_DIR=${image}/bin`, `MUSTER_DIR=${image}/mesh`];
  await succeed(image, "env", ...variables, "sh", "deploy/compose/init.sh", "--host", "localhost");
  expect(readdirSync(join(image, "mesh"))).toContain("client.json");
});

test("installed globally from git, runs a mesh and a command on it", async () => {
  const prefix = join(root, "global");
  await succeed(root, "npm", "install", "--global", "--install-links", "--prefix", prefix, gitUrl);
  await expectWorkingMesh(join(prefix, "bin/muster"), prefix);
}, 600_000);

test("the systemd unit lets a run outlive its agent, and brings the agent back within the grace", () => {
  const unit: Record<string, Record<string, string>> = {};
  for (const section of readFileSync("deploy/muster-agent.service", "utf8").split(/^\[/m)) {
    const settings = [...section.matchAll(/^(\w+)=(.*)$/gm)].map(([, name, value]) => [name, value]);
    unit[section.slice(0, section.indexOf("]"))] = Object.fromEntries(settings);
  }

  expect(unit).toMatchObject({
    Unit: { StartLimitIntervalSec: "0" },
    Service: {
      ExecStart: expect.stringMatching(/ muster agent --dir \$\{STATE_DIRECTORY\}$/),
      EnvironmentFile: "-/etc/muster/agent.env",
      StateDirectory: "muster-agent",
      StateDirectoryMode: "0700",
      KillMode: "process",
      KillSignal: "SIGTERM",
      OOMPolicy: "continue",
      Restart: "always",
    },
    Install: { WantedBy: "multi-user.target" },
  });
  expect(Number(/^(\d+)s$/.exec(unit.Service.RestartSec)?.[1]) * 1000).toBeLessThan(defaultTimes.graceMs / 2);
});
