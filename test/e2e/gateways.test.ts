import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { rootTestsWanted } from "../support/as-root.ts";
import { Marker, only, sh, statuses, untilRun } from "../support/fixtures.ts";
import { jsonLines, musterPath } from "../support/muster.ts";
import { freePort, TcpProxy } from "../support/network.ts";
import { isRunning, Process, until } from "../support/process.ts";
import { uses } from "../support/programs.ts";
import { Sshd } from "../support/sshd.ts";
import { TestMesh } from "../support/test-mesh.ts";
import { describeTree, makeTree } from "../support/trees.ts";
import { TestUser } from "../support/users.ts";

await uses("python3", "ssh", "sshd");

let mesh: TestMesh;
let sshd: Sshd;

beforeAll(async () => {
  mesh = await TestMesh.start({ serve: ["--grace", "2s"] });
  sshd = await Sshd.start(join(mesh.root, "sshd"));
  sshd.setBanner("Authorised users only\n");
  sshd.setProfile("printf '[hi]\\n{hi}'");
  // Stands in for the container engine: it runs, here, whatever follows the container's name.
  const bin = join(mesh.root, "bin");
  mkdirSync(bin);
  writeFileSync(
    join(bin, "docker"),
    '#!/bin/sh\nwhile [ "$1" != shop ]; do shift; done; shift; IN_CONTAINER=yes exec "$@"\n',
    { mode: 0o755 },
  );
  process.env.PATH = `${bin}:${process.env.PATH}`;
  await Promise.all([mesh.startAgent("gw1"), mesh.startAgent("gw2")]);
});
afterAll(async () => {
  await mesh?.stop();
  await sshd?.stop();
});

const ssh = (port = sshd.port) => `ssh://${sshd.user}@127.0.0.1:${port}`;
const add = (id: string, options = {}, address = ssh()) =>
  mesh.client.contexts.add(id, address, {
    identityFile: sshd.identityFile,
    knownHostsFile: sshd.knownHostsFile,
    discriminator: id,
    ...options,
  });
const gatewaysNow = async () =>
  Object.fromEntries((await mesh.client.contexts.list()).map(({ id, context }) => [id, context?.gateway]));

test("an ssh host becomes a member with facts and labels of its own", async () => {
  const files = ["--identity", sshd.identityFile, "--known-hosts", sshd.knownHostsFile];
  expect(await mesh.muster("context", "add", "db", ssh(), "--gateway", "gw1", ...files)).toEqual({
    code: 0,
    stdout: "added db\n",
    stderr: "",
  });
  await mesh.muster("label", "db", "role=db");
  expect(jsonLines((await mesh.muster("agents", "I@role:db and G@kernel:Linux", "--json")).stdout)).toMatchObject([
    { id: "db", online: true },
  ]);
  expect((await mesh.muster("context", "list")).stdout).toMatch(/^db +ssh:\/\/\S+ +gw1 +gw1$/m);

  // The gateway has a run of its own in the same job.
  const results = await sh(
    mesh,
    "L@db,gw1",
    'echo "$MUSTER_MEMBER_ID $PWD $(test -n "$SSH_CONNECTION" && echo ssh)"; echo e >/dev/stderr; exit 3',
  ).results();
  expect(results.find(({ agent }) => agent === "db")).toMatchObject({
    exitCode: 3,
    stdout: `db ${homedir()} ssh\n`,
    stderr: "e\n",
  });
  expect(results.map(({ stdout }) => stdout?.split(" ")[0]).sort()).toEqual(["db", "gw1"]);
});

test("every built-in function works through a chain of hops", async () => {
  await add("inner", { via: "db" });
  const call = (name: string, args: string[] = [], kwargs = {}) =>
    only(mesh.client.run("inner", name, { args, kwargs }));
  const [note, script] = [join(mesh.root, "note"), join(mesh.root, "script")];
  writeFileSync(script, "#!/bin/sh\necho script $1\n");
  const expected = {
    "test.ping": [[], { value: true }],
    "test.echo": [["é"], { value: "é" }],
    "test.sleep": [["0"], { exitCode: 0 }],
    "cmd.run": [[`: ${"x".repeat(200_000)}; echo long`], { stdout: "long\n" }],
    "cmd.exec": [["printf", "%s", "$a b"], { stdout: "$a b" }],
    "cmd.script": [[script, "x"], { stdout: "script x\n" }],
    "file.write": [[note, "text"], { value: { changed: true } }],
    "file.read": [[note], { value: "text" }],
    "file.stat": [[note], { value: { type: "file", size: 4 } }],
    "facts.get": [["kernel"], { value: "Linux" }],
    "facts.refresh": [[], { value: { kernel: "Linux" } }],
    "job.running": [[], { value: [] }],
    "sys.doc": [["test.ping"], { value: expect.stringContaining("test.ping") }],
  };
  for (const [name, [args, result]] of Object.entries(expected))
    expect(await call(name, args), name).toMatchObject({ status: "succeeded", ...result });

  const [source, copy, into] = [makeTree(join(mesh.root, "tree")), join(mesh.root, "copy"), join(mesh.root, "pulled")];
  await only(mesh.client.push("inner", source, copy));
  await only(mesh.client.pull("inner", copy, into));
  expect(describeTree(join(into, "inner/copy"))).toEqual(describeTree(source));
  expect((await only(mesh.client.push("inner", source, copy))).value).toMatchObject({ changed: false, transferred: 0 });
  expect((await mesh.muster("context", "remove", "db")).stderr).toContain("inner is reached through db");
});

test("a timeout and a cancellation end every process in a context", async () => {
  const pids = new Marker(mesh);
  const script = `setsid sleep 60 & ${pids.add("$!")}; wait`;
  expect((await only(sh(mesh, "inner", script, { timeoutMs: 3000 }))).status).toBe("timed_out");
  const job = sh(mesh, "inner", script);
  await pids.untilLines(2);
  await job.cancel();
  expect([(await only(job)).status, pids.lines.map(Number).filter(isRunning)]).toEqual(["cancelled", []]);
});

test("a container is a member too", async () => {
  expect(await mesh.muster("context", "add", "shop", "docker://shop")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("name it as the gateway"),
  });
  await mesh.muster("context", "add", "shop", "docker://shop", "--gateway", "gw2");
  expect((await only(sh(mesh, "shop", "echo $IN_CONTAINER"))).stdout).toBe("yes\n");
  expect((await mesh.muster("context", "remove", "shop")).code).toBe(0);
  expect((await mesh.muster("sh", "shop", "true")).code).toBe(2);
});

test("equal specs share one connection; a discriminator, or a reset, makes another", async () => {
  for (const id of ["twin-1", "twin-2"]) await add(id, { discriminator: "twins" });
  await add("twin-apart");
  const before = sshd.logins;
  const jobs = await Promise.all(Array.from({ length: 50 }, () => statuses(mesh.client.run("twin-[12]", "test.ping"))));
  expect([jobs, sshd.logins - before]).toEqual([Array(50).fill({ "twin-1": "succeeded", "twin-2": "succeeded" }), 1]);

  await only(mesh.client.run("twin-apart", "test.ping"));
  expect((await mesh.muster("context", "reset", "twin-1")).stdout).toBe("reset twin-1\n");
  await only(mesh.client.run("twin-2", "test.ping"));
  await expect.poll(() => sshd.logins - before).toBe(3);
});

test("a failure says which hop failed and why, and a host is never an option", async () => {
  await add("closed", { via: "db" }, ssh(await freePort()));
  expect(await only(mesh.client.run("closed", "test.ping"))).toMatchObject({
    status: "unreachable",
    reason: "member_away",
    error: expect.stringMatching(/2 of 2.*closed.*refused/is),
  });
  await add("stranger", { knownHostsFile: "/dev/null" });
  expect(await only(mesh.client.run("stranger", "test.ping"))).toMatchObject({
    status: "failed",
    reason: "context_failed",
    error: expect.stringContaining("host key is unknown"),
  });
  // A host that is down stops a rollout no more than an agent that is away.
  expect(await statuses(sh(mesh, "L@closed,gw1", "true", { batch: 1 }))).toEqual({
    closed: "unreachable",
    gw1: "succeeded",
  });
  for (const address of [
    "ssh://-oProxyCommand=id",
    "ssh://-x",
    "ssh://-l@host",
    "docker://--privileged",
    "ssh://me:pw@host",
    "ftp://host",
  ]) {
    expect((await mesh.muster("context", "add", "bad", address, "--gateway", "gw1")).code, address).toBe(2);
  }
  await expect(add("gw1")).rejects.toMatchObject({ code: "ALREADY_EXISTS" });
});

test("a link that drops in mid-run gives lost, never a second run, and the next job opens it again", async () => {
  const tcpProxy = await TcpProxy.to(sshd.port);
  onTestFinished(() => tcpProxy.close());
  const knownHostsFile = join(mesh.root, "cable_hosts");
  writeFileSync(
    knownHostsFile,
    readFileSync(sshd.knownHostsFile, "utf8").replace(/^\S+/, `[127.0.0.1]:${tcpProxy.address.split(":")[1]}`),
  );
  await add("flaky", { knownHostsFile }, `ssh://${sshd.user}@${tcpProxy.address}`);
  const log = new Marker(mesh);
  const job = sh(mesh, "flaky", `${log.add("$$")}; sleep 60`);
  const [shell] = await log.untilLines();
  tcpProxy.cut();
  expect((await only(job)).status).toBe("lost");
  await until("the context to end its run", () => !isRunning(Number(shell)));
  expect([(await only(sh(mesh, "flaky", "echo again"))).stdout, log.lines.length]).toEqual(["again\n", 1]);
});

test("a gateway's allow-list applies through a context, and a sensitive job trusts only a gateway that was named", async () => {
  await mesh.startAgent("strict", "--allow", "test.*");
  await add("guarded", { gateway: "strict" });
  expect((await only(sh(mesh, "guarded", "id"))).error).toBe("cmd.run is not on this agent's allow-list");
  expect((await only(mesh.client.run("guarded", "test.ping", { user: "root" }))).error).toContain(
    "the user root is not on",
  );
  expect((await only(mesh.client.run("guarded", "test.ping"))).value).toBe(true);
  await add("loose", { gateway: "G@kernel:Linux" });
  await add("anywhere");
  const secretly = (id: string) => only(mesh.client.run(id, "test.ping", { sensitive: true }));
  for (const id of ["loose", "anywhere"]) await expect(secretly(id)).rejects.toThrow(/--gateway/);
  expect((await secretly("inner")).value).toBe(true);
});

describe.runIf(rootTestsWanted)("--user", () => {
  let user: TestUser;
  beforeAll(() => {
    user = new TestUser();
  });
  afterAll(() => user?.remove());

  test.each(["gw1", "inner"])(
    "on %s gives that user's groups, name and home, and a clean environment",
    async (member) => {
      const { stdout } = await mesh.muster(
        "sh",
        member,
        "--json",
        "--user",
        user.name,
        "--env",
        "A=1",
        'id -G; echo $USER $HOME $PWD $A "[$VITEST$SSH_CONNECTION]"; echo e >/dev/stderr',
      );
      expect(jsonLines(stdout)).toMatchObject([
        { stdout: `${user.gid} ${user.extraGid}\n${user.name} ${user.home} ${user.home} 1 []\n`, stderr: "e\n" },
      ]);

      const as = { user: user.name };
      await only(mesh.client.push(member, "LICENSE", `~/${member}/`, as));
      expect(statSync(join(user.home, member, "LICENSE")).uid).toBe(user.uid);
      expect(
        (await only(mesh.client.run(member, "file.read", { args: [join(mesh.dir, "client.json")], ...as }))).error,
      ).toMatch(/permission denied/i);
      expect((await only(sh(mesh, member, "id", { user: "no-such-user" }))).error).toContain("no-such-user");
    },
  );

  test("works for a user with no home, scripts included", async () => {
    const script = join(mesh.root, "whoami");
    writeFileSync(script, "id -un");
    expect((await only(mesh.client.run("gw1", "cmd.script", { args: [script], user: "nobody" }))).stdout).toBe(
      "nobody\n",
    );
  });

  test("goes through sudo when the agent is not root, and a timeout still ends everything", async () => {
    const humble = new TestUser();
    humble.allowSudo(user.name);
    // It may read the checkout wherever that is, and has no other privilege.
    const reader = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"];
    const args = ["agent", "--dir", join(humble.home, "agent"), "--id", "humble", "--join", mesh.joinToken];
    const env = { PATH: "/usr/bin:/bin", HOME: humble.home };
    const agent = new Process(
      "setpriv",
      [...reader, ...humble.prefix.slice(1), process.execPath, musterPath, ...args],
      { env },
    );
    onTestFinished(async () => {
      await agent.stop("SIGINT");
      humble.remove();
    });
    await agent.prints(/"connected"/);

    const result = await only(
      sh(mesh, "humble", "id -un; setsid sleep 60 & echo $!; wait", { user: user.name, timeoutMs: 4000 }),
    );
    const [name, pid] = result.stdout.split("\n");
    expect([result.status, name, pid, isRunning(Number(pid))]).toEqual([
      "timed_out",
      user.name,
      expect.stringMatching(/^\d+$/),
      false,
    ]);
    expect((await only(sh(mesh, "humble", "id", { user: "root" }))).error).toMatch(/sudo wants a password/);
  });

  test("leaves a run that outlives its agent", async () => {
    const agent = await mesh.startAgent("phoenix");
    const job = sh(mesh, "phoenix", "echo before; touch up; until [ -e go ]; do sleep 0.05; done; echo after; exit 8", {
      user: user.name,
    });
    await until("it to start", () => statSync(join(user.home, "up")));
    await agent.stop("SIGKILL");
    await mesh.startAgent("phoenix");
    writeFileSync(join(user.home, "go"), "");
    await untilRun(mesh, await job.id, "phoenix", "failed");
    expect(await only(job)).toMatchObject({ exitCode: 8, stdout: "before\nafter\n" });
  });
});

test("contexts spread over their gateways and move when one leaves, but a run that was sent never does", async () => {
  const ids = Array.from({ length: 24 }, (_, i) => `many-${i}`);
  for (const id of ids) await add(id, { gateway: "gw*" });
  await add("only-gw1", { gateway: "gw1" });
  const before = await gatewaysNow();
  const [onFirst, onSecond] = ["gw1", "gw2"].map((gateway) => ids.filter((id) => before[id] === gateway));
  expect([onFirst.length > 1, onSecond.length > 0]).toEqual([true, true]);

  // The second of these is still queued when its gateway goes.
  const [sent, queued] = onFirst.sort();
  const log = new Marker(mesh);
  const job = sh(mesh, `L@${sent},${queued}`, `${log.add()}; [ $MUSTER_MEMBER_ID = ${queued} ] || sleep 60`, {
    batch: 1,
    maxFailures: 1,
  });
  await log.untilLines();
  await mesh.agents.get("gw1")?.stop("SIGKILL");
  expect(await statuses(job)).toEqual({ [sent]: "lost", [queued]: "succeeded" });
  expect(await gatewaysNow()).toMatchObject({
    ...Object.fromEntries(ids.map((id) => [id, "gw2"])),
    "only-gw1": undefined,
  });
  expect(await only(mesh.client.run("only-gw1", "test.ping"))).toMatchObject({
    status: "unreachable",
    reason: "no_gateway",
    error: "none of the context's gateways is connected",
  });

  const waiting = mesh.client.run("only-gw1", "test.ping", { waitOnlineMs: 600_000 });
  await waiting.id;
  await mesh.startAgent("gw1");
  expect([(await only(waiting)).status, (await statuses(job))[sent], log.lines]).toEqual([
    "succeeded",
    "lost",
    [sent, queued],
  ]);
});
