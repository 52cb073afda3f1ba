// The release stores one of everything, and is upgraded as docs/production.md says. The tests are its stages, in order.

import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { CreateBucketCommand, S3Client } from "@aws-sdk/client-s3";
import { connect } from "@muster/client";
import { coreServiceNames, type ServiceName, serviceNames, smallestOfferBytes, version } from "@muster/protocol";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Ansible } from "../support/ansible.ts";
import { InstalledAgent } from "../support/installed-agent.ts";
import { jsonLines, scratchDir } from "../support/muster.ts";
import { freePort } from "../support/network.ts";
import { cleanEnv, Process, until } from "../support/process.ts";
import { uses } from "../support/programs.ts";
import { RedisServer } from "../support/redis-server.ts";
import { buildRelease, installBuild, todaysBuild as today } from "../support/release.ts";
import { makeRelease } from "../support/releases.ts";
import { startS3 } from "../support/servers.ts";
import { Sshd } from "../support/sshd.ts";

await uses("debian-ansible", "git", "python3", "seaweedfs", "ssh", "sshd");

const root = scratchDir();
const dir = join(root, "mesh");
const at = (name: string): string => join(root, name);
const ports = {} as Record<ServiceName, number>;
/** Services and agents, by name. */
const running = new Map<string, Process>();
const everStarted: Process[] = [];
const env = cleanEnv();
let released: string;
let redis: RedisServer;
let sshd: Sshd;
const tokens = { join: "", operator: "", revoked: "" };
const jobs = { finished: "", sensitive: "", running: "", waiting: "", requested: "", push: "", padded: "" };
let listedByRelease: Record<string, unknown[]>;

function track(process: Process): Process {
  everStarted.push(process);
  return process;
}

function start(build: string, ...args: string[]): Process {
  const started = new Process(process.execPath, [join(build, "muster.js"), ...args], { cwd: root, env });
  return track(started);
}

async function muster(build: string, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await start(build, "--dir", dir, ...args).finished;
  expect(code, `${args.join(" ")}: ${stdout}${stderr}`).toBe(0);
  return stdout.trim();
}

const json = async (build: string, ...args: string[]) => jsonLines(await muster(build, ...args, "--json"));

async function restart(name: string, build: string, args: string[], ready: RegExp): Promise<void> {
  await running.get(name)?.stop("SIGTERM");
  const next = start(build, ...args);
  running.set(name, next);
  await next.prints(ready);
}

function serveArgs(name: ServiceName, port: number, otherPorts: Partial<typeof ports> = {}): string[] {
  const peers = coreServiceNames.filter((peer) => peer !== "publisher");
  const addresses = peers.flatMap((peer) => [`--${peer}-address`, `127.0.0.1:${otherPorts[peer] ?? ports[peer]}`]);
  // On a busy machine, neither may run out during the test.
  const times = ["--grace", "5m", "--sensitive-retention", "1h"];
  return ["serve", name, "--dir", dir, "--listen", `127.0.0.1:${port}`, "--redis", redis.url, ...addresses, ...times];
}

function serve(build: string, name: ServiceName, otherPorts?: Partial<typeof ports>): Promise<void> {
  return restart(name, build, serveArgs(name, ports[name], otherPorts), /"listening"/);
}

/** A second replica, which nobody calls until it is given the port. */
async function serveReplica(build: string, name: ServiceName): Promise<{ process: Process; port: number }> {
  const port = await freePort();
  const process = start(build, ...serveArgs(name, port));
  await process.prints(/"listening"/);
  return { process, port };
}

async function expectTooOld(args: readonly string[]): Promise<void> {
  const { code, stdout, stderr } = await start(today, "--dir", dir, ...args).finished;
  expect({ args, code, stdout, stderr }).toEqual({
    args,
    code: 3,
    stdout: "",
    stderr: expect.stringContaining("too old"),
  });
  expect(existsSync(at("ran"))).toBe(false);
}

async function expectFailedUnstarted(args: readonly string[]): Promise<void> {
  const { stdout } = await start(today, "--dir", dir, ...args, "--json").finished;
  expect([args, jsonLines(stdout), existsSync(at("ran"))]).toMatchObject([args, [{ status: "failed" }], false]);
}

function runAgent(build: string, id: string, ...args: string[]): Promise<void> {
  return restart(id, build, ["agent", "--dir", at(`agent-${id}`), "--id", id, ...args], /"msg":"connected"/);
}

async function untilHealthy(): Promise<void> {
  // A push passes through every service.
  await until("a push to go through", () => muster(released, "push", "*", "twice.js", at("probe")), 100_000);
}

/** Both releases' commands run a command and a stored module on every member, and carry a file there and back. */
async function expectWorkingMesh(members: readonly string[]): Promise<void> {
  await untilHealthy();
  for (const build of [released, today]) {
    const all = (wanted: object) => members.map(() => expect.objectContaining(wanted));
    expect(await json(build, "sh", "*", "echo hello")).toEqual(all({ stdout: "hello\n" }));
    expect(await json(build, "run", "I@role:web", "twice", "n:=21")).toMatchObject([{ value: 42 }]);
    const failed = jsonLines((await start(build, "--dir", dir, "sh", "kept", "exit 3", "--json").finished).stdout);
    expect(failed).toMatchObject([{ exitCode: 3, ...(build === today && { reason: "exit_code" }) }]);
    // Large enough to go straight through wherever every part allows it.
    const text = randomBytes(8).toString("hex").padEnd(smallestOfferBytes);
    writeFileSync(at("sent"), text);
    await muster(build, "push", "kept", "sent", at("pushed"));
    await muster(build, "pull", "kept", at("pushed"), "pulled");
    expect(readFileSync(at("pulled/kept/pushed"), "utf8") === text).toBe(true);
  }
}

/** What a build's command says of all that is stored. */
async function listings(build: string): Promise<Record<string, unknown[]>> {
  const shown = async (id: string) =>
    (await json(build, "job", "show", id)).sort((a, b) => (a.agent < b.agent ? -1 : 1));
  const ids = Object.values(jobs);
  return {
    tokens: await json(build, "token", "list"),
    members: (await json(build, "agents")).map(({ id, labels, annotations }) => ({ id, labels, annotations })),
    groups: await json(build, "group", "list"),
    contexts: await json(build, "context", "list"),
    modules: await json(build, "module", "list"),
    reactors: (await json(build, "reactor", "list")).map(({ name }) => name),
    history: await json(build, "react", "fleet.ts", "--history", "kept"),
    finished: await shown(jobs.finished),
    sensitive: await shown(jobs.sensitive),
    jobs: (await json(build, "job", "list", "--limit", "1000")).filter(({ id }) => ids.includes(id)),
  };
}

/** Runs the reactor until it has greeted `id`, and returns whom it greeted. */
async function greetedUntil(build: string, id: string): Promise<string[]> {
  const reactor = start(build, "--dir", dir, "react", "fleet.ts");
  await until(`${id} to be greeted`, async () => (await json(build, "react", "fleet.ts", "--history", id)).length > 0);
  return (await reactor.stop()).stdout.match(/(?<=^hello )\S+/gm) ?? [];
}

const requested = ["sh", "kept", `echo once >> ${at("once")}`, "--request-id", "r-1", "--label", "a=b", "--async"];
const gateAt = (name: string) => `until [ -e ${at(name)} ] || [ ! -d ${root} ]; do sleep 0.1; done`;
const gate = gateAt("gate");
const canary = ["exec", "*", "--canary", "kept", "--", "touch", at("ran")];
const withInput = ["sh", "kept", "--stdin", `touch ${at("ran")}`];
const newOptions = [
  canary,
  withInput,
  ["sh", "kept", "--strict", `touch ${at("ran")}`],
  ["job", "list", "--label", "a=c"],
  ["history", "kept"],
  ["audit", "--job", "0"],
  ["agents", "--offline"],
  ["agents", "--count-by", "os"],
  ["label", "kept", "--strict", "a=b"],
  ["whoami"],
  ["session", "list"],
  ["shell", "kept", "--", "touch", at("ran")],
  ["token", "create", "api", "--name", "ci", "--role", "operator", "--runbook", "greet"],
];
const pushes = ["--check", "--diff", "--delete"].map((flag) => ["push", "kept", "pulled", at("ran"), flag]);
const members = ["far", "kept", "moved"];

beforeAll(async () => {
  released = await buildRelease(at("release"));
  redis = await RedisServer.start(at("redis"));
  sshd = await Sshd.start(at("sshd"));
  for (const name of serviceNames) ports[name] = await freePort();
  // As variables, since the release would refuse the flags.
  env.MUSTER_AUTOMATION_ADDRESS = `127.0.0.1:${ports.automation}`;
  env.MUSTER_PUBLISHER_ADDRESS = `127.0.0.1:${ports.publisher}`;
}, 400_000);

afterAll(async () => {
  await Promise.all(everStarted.map((process) => process.stop("SIGKILL")));
  await Promise.all([sshd?.stop(), redis?.process.stop("SIGKILL")]);
  rmSync(root, { recursive: true, force: true, maxRetries: 3 });
});

test("the release stores one of everything", async () => {
  const release = (...args: string[]) => muster(released, ...args);
  await release("init", "--host", `127.0.0.1:${ports.publisher}`);
  await Promise.all(coreServiceNames.map((name) => serve(released, name)));
  tokens.join = await until("the mesh to answer", () => release("token", "create", "join", "--label", "site=one"));
  const operator = ["token", "create", "api", "--role", "operator", "--name"];
  tokens.operator = await release(...operator, "ops", "--target", "I@role:web", "--function", "test.*");
  tokens.revoked = await release(...operator, "gone");
  await release("token", "revoke", "gone");
  await Promise.all(["kept", "moved"].map((id) => runAgent(released, id, "--join", tokens.join)));
  await release("label", "kept", "role=web");
  await release("annotate", "kept", "note=the first");
  await release("group", "set", "webs", "I@role:web");
  const keys = ["--identity", sshd.identityFile, "--known-hosts", sshd.knownHostsFile];
  await release("context", "add", "far", `ssh://${sshd.user}@${sshd.host}:${sshd.port}`, "--gateway", "kept", ...keys);

  writeFileSync(at("twice.js"), "export default ({ n }) => 2 * n;");
  await release("module", "add", "twice.js");
  const handler = 'on.create("agent", { id: "greet" }, ({ body }) => void console.log("hello", body.id));';
  writeFileSync(at("fleet.ts"), `import { on } from "muster-mesh/reactor";\n${handler}`);
  const reactor = start(released, "--dir", dir, "react", "fleet.ts");
  for (const id of members)
    await until(id, async () => (await json(released, "react", "fleet.ts", "--history", id))[0]);
  await reactor.stop();

  jobs.finished = (await json(released, "sh", "*", "echo out; echo err >&2", "--title", "first"))[0].job;
  jobs.sensitive = (await json(released, "sh", "kept", "echo s3cr3t", "--sensitive"))[0].job;
  jobs.requested = await release(...requested);
  await release("job", "watch", jobs.requested);
  writeFileSync(at("stored"), "by the release");
  jobs.push = await release("push", "moved", "stored", at("later/copy"), "--async");
  expect((await start(released, "--dir", dir, "job", "watch", jobs.push).finished).code).toBe(1);
  // Its result lies behind more events than the upgrade reads in one step.
  jobs.padded = await release("sh", "kept", `${gateAt("padded")}; exit 7`, "--async");
  const events = `muster:{job-result}:job:${jobs.padded}:events`;
  const [[, started]] = await until("it to start", async () => {
    const entries = await redis.call("XRANGE", events, "-", "+");
    return entries.length > 0 && entries;
  });
  await redis.call(
    "EVAL",
    "for _ = 1, 11000 do redis.call('XADD', KEYS[1], '*', unpack(ARGV)) end",
    1,
    events,
    ...started,
  );
  writeFileSync(at("padded"), "");
  expect((await start(released, "--dir", dir, "job", "watch", jobs.padded).finished).code).toBe(1);
  // A rollout: the second member's run is held until the first has ended.
  jobs.running = await release("sh", "L@kept,moved", `echo before; ${gate}; echo after`, "--batch", "1", "--async");
  jobs.waiting = await release(
    "sh",
    "moved",
    `echo before; touch ${at("begun")}; ${gate}; echo after; exit 3`,
    "--async",
  );
  await until("it to begin", () => readFileSync(at("begun")));
  await expectWorkingMesh(members);
  listedByRelease = await listings(released);
  expect(Object.entries(listedByRelease).filter(([, listed]) => listed.length === 0)).toEqual([]);
}, 240_000);

test("a mesh that is wholly of the release ignores none of today's options", async () => {
  const ofReleases = [
    ["release", "list"],
    ["upgrade", "kept"],
    ["install", "far"],
    ["token", "create", "join", "--install"],
  ];
  await Promise.all([...[...newOptions, ...ofReleases].map(expectTooOld), ...pushes.map(expectFailedUnstarted)]);
});

test.each(["context", "file", "job-result", "publisher"] as const)("the mesh works with today's %s", async (name) => {
  await serve(today, name);
  await expectWorkingMesh(members);
  if (name !== "job-result") return;
  // Now the publisher alone is old, and it would drop each of these options on its way to a service that knows it.
  await Promise.all(newOptions.map(expectTooOld));
});

test("today's publisher refuses what a released service behind it would ignore", async () => {
  for (const name of ["context", "job-result"] as const) await serve(released, name);
  await untilHealthy();
  await Promise.all(newOptions.map(expectTooOld));
  expect((await start(today, "--dir", dir, "agents", "not C@mem_total<1").finished).code).toBe(2);
  for (const name of ["context", "job-result"] as const) await serve(today, name);
  await untilHealthy();
});

test("both releases' commands list all that was stored", async () => {
  expect(await listings(released)).toEqual(listedByRelease);
  expect(await listings(today)).toMatchObject(listedByRelease);
  for (const build of [released, today]) {
    const audit = await muster(build, "audit", "--json", "--limit", "1000");
    for (const word of [jobs.finished, "gone", "webs"]) expect(audit).toContain(word);
  }
});

test("the release's tokens keep their rights, and no more", async () => {
  const library = await import(pathToFileURL(join(released, "client.js")).href);
  const withToken = (token: string) =>
    library.connect({ server: `127.0.0.1:${ports.publisher}`, ca: join(dir, "ca.pem"), token });
  const [operator, revoked] = [await withToken(tokens.operator), await withToken(tokens.revoked)];
  expect(await operator.run("N@webs", "test.ping").results()).toMatchObject([{ agent: "kept", value: true }]);
  await expect(operator.run("kept", "cmd.run", { args: ["true"] }).id).rejects.toMatchObject({
    code: "PERMISSION_DENIED",
  });
  await expect(revoked.members()).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  await Promise.all([operator.close(), revoked.close()]);
});

test("a request id that the release stored gives the same job", async () => {
  for (const build of [released, today]) expect(await muster(build, ...requested)).toBe(jobs.requested);
  expect(readFileSync(at("once"), "utf8")).toBe("once\n");
});

test("today's agent takes over the released agent's folder and command, and the rollout goes on", async () => {
  await runAgent(today, "moved");
  writeFileSync(at("gate"), "");
  const { stdout } = await start(released, "--dir", dir, "job", "watch", jobs.waiting, "--json").finished;
  expect(jsonLines(stdout)).toMatchObject([{ agent: "moved", exitCode: 3, stdout: "before\nafter\n" }]);
  const whole = { status: "succeeded", stdout: "before\nafter\n" };
  expect(await json(today, "job", "watch", jobs.running)).toMatchObject([whole, whole]);
  await expectWorkingMesh(members);
});

test("a push that failed under the release is retried from the files that it stored", async () => {
  mkdirSync(at("later"));
  await muster(today, "job", "retry", jobs.push);
  expect(readFileSync(at("later/copy"), "utf8")).toBe("by the release");
});

test("the release's join token lets a machine in, and today's reactor goes on where the release's stopped", async () => {
  await runAgent(released, "late", "--join", tokens.join);
  expect(await json(today, "agents", "late")).toMatchObject([{ labels: { site: "one" } }]);
  expect(await greetedUntil(today, "late")).toEqual(["late"]);
});

test("a released agent runs commands under today's supervisor, and today's agent refuses the released one", async () => {
  const ways = [
    ["up", released, today],
    ["down", today, released],
  ] as const;
  for (const [id, first, second] of ways) {
    await runAgent(installBuild(first, at(id)), id, "--join", tokens.join);
    installBuild(second, at(id));
  }
  expect(await json(today, "sh", "up", "echo plain")).toMatchObject([{ stdout: "plain\n" }]);
  expect(await json(today, "sh", "up", "--user", sshd.user, "echo $USER")).toMatchObject([
    { stdout: `${sshd.user}\n` },
  ]);
  const { stdout } = await start(today, "--dir", dir, "sh", "down", "--json", `touch ${at("ran")}`).finished;
  expect(jsonLines(stdout)).toMatchObject([{ error: expect.stringMatching(/did not start.*restart the agent/) }]);
  expect(() => readFileSync(at("ran"))).toThrow("ENOENT");
});

test("a failure keeps its sentence, and has a reason only from today's agent, whichever release reads it", async () => {
  const failures = async (build: string) =>
    jsonLines((await start(build, "--dir", dir, "run", "L@kept,moved", "no.such", "--json").finished).stdout)
      .map(({ agent, reason, error }) => `${agent} ${reason} ${error}`)
      .sort();
  const sentence = "there is no function no.such (did you mean cmd.run?)";
  expect(await failures(today)).toEqual([`kept unknown ${sentence}`, `moved no_such_function ${sentence}`]);
  await serve(released, "job-result");
  await untilHealthy();
  const [{ id }] = await json(today, "job", "list", "--function", "no.such");
  const { stdout } = await start(released, "--dir", dir, "job", "show", id, "--json").finished;
  expect(jsonLines(stdout)).toMatchObject([{ error: sentence }, { error: sentence }]);
  await serve(today, "job-result");
  await untilHealthy();
});

test("while a released job-result replica runs beside today's, nothing new is stored, and what is old works", async () => {
  const replica = await serveReplica(released, "job-result");
  for (const args of [canary, withInput, ["history", "kept"], ["job", "list", "--member", "kept"]])
    await expectTooOld(args);
  const [{ job }] = await json(today, "sh", "kept", "seq 20000");
  await running.get("job-result").prints(/output stays in Redis for now: a service of this mesh is too old/);
  expect(await redis.call("EXISTS", `muster:{job-result}:job:${job}:payloads`)).toBe(1);
  expect(await redis.call("GET", "muster:{job-result}:format")).toBe("1");

  // A replica that is cut off from Redis cannot be seen, so the store is upgraded without it.
  replica.process.signal("SIGSTOP");
  await redis.call("CLIENT", "KILL", "TYPE", "pubsub");
  await until(
    "the output to move",
    async () => !(await redis.call("EXISTS", `muster:{job-result}:job:${job}:payloads`)),
  );
  expect((await json(released, "job", "show", job))[0].stdout).toMatch(/\n20000\n$/);
  await untilHealthy();
  const staged = await muster(today, "sh", "L@kept,moved", "--canary", "kept", "--async", gateAt("canary"));
  await running.get("moved").stop("SIGTERM");
  const held = await muster(
    today,
    "exec",
    "moved",
    "--ok-exit",
    "0,1",
    "--wait-online",
    "5m",
    "--async",
    "--",
    "touch",
    at("ran"),
  );

  // Should that replica return, and be given the agents, it starts neither of these jobs without its option.
  replica.process.signal("SIGCONT");
  await serve(today, "publisher", { "job-result": replica.port });
  await runAgent(today, "moved");
  writeFileSync(at("canary"), "");
  await until("the canary to end", async () => (await json(today, "job", "show", staged)).length === 1);
  await until("the held run to end", async () => (await json(today, "job", "show", held)).length === 1);
  expect(await muster(released, "job", "list", "--limit", "2")).toContain("1 succeeded, 1 waiting");
  expect(existsSync(at("ran"))).toBe(false);
  await replica.process.stop("SIGKILL");
  await serve(today, "publisher");
  await untilHealthy();
  await muster(today, "job", "cancel", staged);
});

test("the upgraded store has the release's jobs in every index, and the release no longer opens it", async () => {
  const history = await json(today, "history", "moved", "--limit", "1000");
  expect(history.find(({ job }) => job === jobs.push)).toMatchObject({
    status: "failed",
    error: expect.stringContaining("later"),
  });
  expect(history.find(({ job }) => job === jobs.finished)).toMatchObject({ exitCode: 0, title: "first" });
  const ofKept = await json(today, "history", "kept", "--limit", "1000");
  expect(ofKept.find(({ job }) => job === jobs.padded)).toMatchObject({ exitCode: 7 });
  expect(await json(today, "job", "list", "--label", "a=b")).toMatchObject([{ id: jobs.requested }]);
  expect(await json(today, "job", "show", jobs.running.slice(0, 8), "--spec")).toMatchObject([{ batch: 1 }]);
  const refused = await start(released, ...serveArgs("job-result", await freePort())).finished;
  expect(refused).toMatchObject({ code: 3, stderr: expect.stringContaining('has format "2"') });
});

test("the mesh gains the automation service by init, and no released service misreads a runbook token", async () => {
  const fails = async (build: string, ...args: string[]) => (await start(build, "--dir", dir, ...args).finished).stderr;
  expect(await fails(today, "runbook", "list")).toContain("run `muster init` again");
  expect(await fails(today, ...serveArgs("automation", ports.automation))).toContain("run `muster init`");
  expect(await muster(today, "init", "--host", `127.0.0.1:${ports.publisher}`)).toContain("automation service");
  await serve(today, "automation");
  writeFileSync(at("greet.yml"), "name: greet\ntarget: L@kept,moved\nsteps:\n  - { id: greet, sh: echo hello }\n");
  await until("the runbook to be stored", () => muster(today, "runbook", "add", "greet.yml"));
  const token = await muster(
    today,
    "token",
    "create",
    "api",
    "--name",
    "ci",
    "--role",
    "operator",
    "--runbook",
    "greet",
  );

  const [context, publisher] = await Promise.all([
    serveReplica(released, "context"),
    serveReplica(released, "publisher"),
  ]);
  const overOldContext = await freePort();
  const ours = start(today, ...serveArgs("publisher", overOldContext, { context: context.port }));
  await ours.prints(/"listening"/);
  const clientAt = (port: number) => connect({ server: `127.0.0.1:${port}`, ca: join(dir, "ca.pem"), token });
  for (const [port, code] of [
    [publisher.port, "PERMISSION_DENIED"],
    [overOldContext, "UNAUTHENTICATED"],
  ] as const) {
    const client = await clientAt(port);
    await expect(client.run("kept", "cmd.exec", { args: ["touch", at("ran")] }).id).rejects.toMatchObject({ code });
    await expect(client.members()).rejects.toMatchObject({ code });
    await client.close();
  }
  await Promise.all([context.process, publisher.process, ours].map((process) => process.stop()));

  const client = await clientAt(ports.publisher);
  expect(await client.runbooks.run("greet").results()).toMatchObject([{ stdout: "hello\n" }, { stdout: "hello\n" }]);
  await client.close();
  expect(await muster(released, "token", "list")).toContain("ci");
});

test("a released publisher or agent never runs a job without one of its options", async () => {
  const failing = ["sh", "L@kept,moved", "--canary", "moved", "--batch", "1", "--json", "false"];
  const [{ job }] = jsonLines((await start(today, "--dir", dir, ...failing).finished).stdout);
  writeFileSync(at("touch.sh"), `#!/bin/sh\ntouch ${at("ran")}\n`);
  await muster(today, "module", "add", "touch.sh", "--style", "script");
  expect(await muster(released, "module", "list")).toContain("twice");
  await Promise.all([withInput, ["run", "kept", "touch"], ...pushes].map(expectFailedUnstarted));
  expect(await start(today, "--dir", dir, "shell", "kept").finished).toMatchObject({
    code: 3,
    stderr: "muster: the agent of kept is too old for tunnels: upgrade it\n",
  });

  const old = await serveReplica(released, "publisher");
  await runAgent(today, "moved", "--server", `127.0.0.1:${old.port}`);
  const { stdout } = await start(
    today,
    "--dir",
    dir,
    "exec",
    "moved",
    "--ok-exit",
    "1",
    "--json",
    "--",
    "touch",
    at("ran"),
  ).finished;
  expect(jsonLines(stdout)).toMatchObject([
    { status: "failed", error: expect.stringContaining("publisher is too old") },
  ]);
  await expectTooOld(["shell", "moved", "--", "touch", at("ran")]);
  expect(existsSync(at("ran"))).toBe(false);

  const { token } = JSON.parse(readFileSync(join(dir, "client.json"), "utf8"));
  const client = await connect({ server: `127.0.0.1:${old.port}`, ca: join(dir, "ca.pem"), token });
  await expect(client.retry(job).id).rejects.toMatchObject({ code: "FAILED_PRECONDITION" });
  await client.close();
  await old.process.stop();
  await runAgent(today, "moved", "--server", `127.0.0.1:${ports.publisher}`);
});

test.each([
  ["today's plugin", "kept"],
  ["the released plugin", "moved"],
])("%s runs a play on the other release's agent", async (plugin, member) => {
  const ansible = await Ansible.install("debian-ansible", at(`ansible-${member}`), dir);
  const [src, dest] = [join(ansible.dir, "large"), join(ansible.dir, "copy")];
  writeFileSync(src, randomBytes(1_500_000));
  const tasks = [
    { copy: { src, dest } },
    { meta: "reset_connection" },
    { fetch: { src: dest, dest: `${src}.got`, flat: true } },
  ];
  ansible.env.ANSIBLE_COLLECTIONS_PATH = join(plugin === "today's plugin" ? today : released, "ansible");
  const { code, stdout, stderr } = await ansible.play(member, tasks, { vars: { ansible_remote_tmp: ansible.dir } })
    .finished;
  expect(code, stdout + stderr).toBe(0);
  expect(readFileSync(`${src}.got`).equals(readFileSync(src))).toBe(true);
});

test("a play needs no reason from a released agent to handle a missing Python or an interrupted task", async () => {
  const ansible = await Ansible.install("debian-ansible", at("ansible-reasons"), dir);
  const vars = { ansible_remote_tmp: ansible.dir };
  const noPython = { ping: {}, vars: { ansible_python_interpreter: "/absent/python3" }, register: "out" };
  const absent = await ansible.play("kept", [{ ...noPython, failed_when: "out.rc != 127" }], { vars }).finished;
  expect(absent.code, absent.stdout).toBe(0);

  // The shell's parent is the module's fork. Killing the context above it leaves the task with no exit code.
  const killsContext = `echo ran >> ${at("interrupted")}; p=$$
    until grep -q supervisor.js /proc/$(awk '/^PPid/ { print $2 }' /proc/$p/status)/cmdline
    do p=$(awk '/^PPid/ { print $2 }' /proc/$p/status); [ "$p" -gt 1 ] || exit 9; done; kill -KILL $p; sleep 60`;
  const { stdout } = await ansible.play("kept", [{ shell: { cmd: killsContext } }], { vars }).finished;
  expect(stdout).toMatch(/UNREACHABLE.*interrupted/);
  expect(readFileSync(at("interrupted"), "utf8")).toBe("ran\n");
});

test("a released agent cannot upgrade itself, and the installer takes over its folder and its command", async () => {
  const archive = makeRelease(root, version);
  await muster(today, "release", "add", archive);
  const agent = new InstalledAgent({ root }, "stepped", at("installed"));
  const token = await muster(today, "token", "create", "join");
  await runAgent(released, "stepped", "--dir", agent.path("data"), "--join", token);
  await expectFailedUnstarted(["upgrade", "stepped"]);
  const job = await muster(
    today,
    "sh",
    "stepped",
    "--async",
    `touch ${at("begun")}; ${gateAt("stepped-up")}; echo whole`,
  );
  await until("the command to start", () => existsSync(at("begun")));

  execFileSync("tar", ["-xzf", archive, "-C", root]);
  await running.get("stepped")?.stop("SIGTERM");
  expect(await agent.install(`${at("muster/bin/muster")} agent install`)).toMatchObject({ code: 0 });
  writeFileSync(at("stepped-up"), "");
  expect(await json(today, "job", "watch", job)).toMatchObject([{ stdout: "whole\n" }]);
  expect(await json(today, "upgrade", "stepped")).toMatchObject([{ value: { changed: false, version } }]);
});

test("today's file service opens a bucket that the release filled", async () => {
  const { AWS_ENDPOINT_URL: endpoint } = Object.assign(env, await startS3({ root, track }), {
    MUSTER_S3: "s3://files/mesh",
  });
  const credentials = { accessKeyId: "key", secretAccessKey: "secret" };
  const s3 = new S3Client({ endpoint, region: "us-east-1", forcePathStyle: true, credentials });
  await until("a bucket", () => s3.send(new CreateBucketCommand({ Bucket: "files" })));
  s3.destroy();
  await serve(released, "file");
  writeFileSync(at("thrice.js"), "export default ({ n }) => 3 * n;");
  await until("the module to be stored", () => muster(released, "module", "add", "thrice.js"));
  await serve(today, "file");
  await until("it to run", async () => (await json(today, "run", "kept", "thrice", "n:=14"))[0].value === 42);
});
