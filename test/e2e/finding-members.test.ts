import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { connect, lineOf, type Member } from "@muster/client";
import { parse } from "csv-parse/sync";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { only } from "../support/fixtures.ts";
import { jsonLines, musterPath } from "../support/muster.ts";
import { freePort } from "../support/network.ts";
import { cleanEnv, Process, until } from "../support/process.ts";
import { uses } from "../support/programs.ts";
import { TestMesh } from "../support/test-mesh.ts";

await uses("python3");

const factsOf = {
  "db-1": { mem_total: 16000, kernelrelease: "6.10.2", roles: ["db", "backup"], note: '=cmd|"x",\n東京', vault: 1 },
  "web-1": { mem_total: 2048, kernelrelease: "5.15.0-9", roles: ["web", "backup"], note: "12.10" },
  "web-2": { mem_total: 4096, kernelrelease: "5.15.0-9", uptime: "for ever" },
};

let mesh: TestMesh;
let metricsPort: number;
const at = (name: string): string => join(mesh.root, name);

beforeAll(async () => {
  metricsPort = await freePort();
  mesh = await TestMesh.start({ serve: ["--metrics-listen", `127.0.0.1:${metricsPort}`] });
  // Stands in for the container engine. The container runs while the file `running` exists.
  const engine = `[ -e ${at("running")} ] || { echo "Error: No such container: box" >&2; exit 1; }
while [ "$1" != -- ]; do shift; done; shift 2; exec "$@"`;
  mkdirSync(at("bin"));
  writeFileSync(at("bin/docker"), `#!/bin/sh\n${engine}\n`, { mode: 0o755 });
  mesh.env = { PATH: [at("bin"), "/usr/bin", process.env.PATH].join(delimiter) };
  await Promise.all(
    Object.entries(factsOf).map(([id, facts]) => {
      writeFileSync(at(`${id}.json`), JSON.stringify(facts));
      return mesh.startAgent(id, "--facts", at(`${id}.json`), "--facts-interval", "1s");
    }),
  );
  await mesh.client.label("db-1", { role: "db", secret: "yes" });
  await mesh.client.label("web-*", { role: "web" });
});
afterAll(() => mesh?.stop());

const member = async (id: string): Promise<Member> => (await mesh.client.members(id)).members[0];
const ids = async (target: string, options = {}) =>
  (await mesh.client.members(target, options)).members.map(({ id }) => id);

async function scopedClient(name: string, target: string) {
  const token = await mesh.client.tokens.createApi({ name, role: "operator", scope: { target }, ttlMs: 3_600_000 });
  const client = await connect({ dir: mesh.dir, token });
  onTestFinished(() => client.close());
  return client;
}

function inTerminal(words: string): Process {
  const command = `stty cols 50; exec ${process.execPath} ${musterPath} ${words}`;
  const env = cleanEnv({ MUSTER_DIR: mesh.dir, TERM: "xterm", SHELL: "/bin/sh", NO_COLOR: "1" });
  return new Process("script", ["--quiet", "--return", "--command", command, "/dev/null"], { env, stdio: "pipe" });
}

describe("listings", () => {
  test("have a column for each fact that is asked for, and get no other", async () => {
    const words = ["agents", "C@mem_total>=4096", "--facts", "mem_total,roles:0"];
    const [table, json] = await Promise.all([mesh.muster(...words), mesh.muster(...words, "--json")]);
    expect(table.stdout).toBe(
      "ID     STATE   mem_total  roles:0\ndb-1   online  16000      db\nweb-2  online  4096       -\n",
    );
    expect(jsonLines(json.stdout).map(({ facts }) => facts)).toEqual([
      { mem_total: 16000, "roles:0": "db" },
      { mem_total: 4096 },
    ]);
  });

  test("count by a fact, with the most common value first", async () => {
    expect((await mesh.muster("agents", "--count-by", "roles")).stdout).toBe(
      "roles   COUNT\nbackup  2\ndb      1\nweb     1\n(none)  1\n",
    );
    expect((await mesh.client.countMembers("C@kernelrelease<6.9", "kernelrelease")).counts).toEqual([
      { value: "5.15.0-9", count: 2 },
    ]);
  });

  test("as CSV keep a member's text from being run or converted", async () => {
    const { stdout } = await mesh.muster("agents", "--csv", "--facts", "note,mem_total");
    expect(parse(stdout, { bom: true, columns: true })).toMatchObject([
      { id: "db-1", state: "online", note: `'=cmd|"x",\n東京`, mem_total: "16000" },
      { id: "web-1", note: "'12.10" },
      { id: "web-2", note: "", last_seen: expect.stringMatching(/^\d{4}-.*Z$/) },
    ]);
  });

  test("page", async () => {
    const { members, next } = await mesh.client.members("*", { limit: 2 });
    expect([members.length, await ids("*", { page: next })]).toEqual([2, ["web-2"]]);
  });

  test("fit a terminal", async () => {
    const { stdout } = await inTerminal("agents db-1 --facts roles,kernelrelease,note").finished;
    expect(stdout.split("\r\n")[1]).toBe('db-1  online  db,backup  6.10.2         =cmd|"x",…');
  });

  test("refuse a wrong value by name", async () => {
    await expect(ids("*", { facts: ["disks::used"] })).rejects.toThrow('"disks::used" is not a fact\'s key');
    await expect(ids("C@mem_total>4G")).rejects.toThrow('"4G" is not');
  });
});

test("scopes and sensitive jobs refuse a comparison, as they do any use of facts", async () => {
  await expect(scopedClient("big", "C@mem_total>1")).rejects.toThrow("a member can forge its facts");
  await expect(mesh.client.dryRun("C@mem_total>1", "test.ping", { sensitive: true })).rejects.toThrow("by facts");
});

test("drifting facts stay fresh, and reach neither the log of changes nor a reactor's view", async () => {
  const endOfLog = async () => {
    for await (const { cursor } of mesh.client.changes.members()) return cursor;
  };
  const [cursor, before] = [await endOfLog(), await member("web-1")];
  await until("uptime to grow", async () => (await ids(`web-1 and C@uptime>${before.facts.uptime}`)).length === 1);
  await only(mesh.client.run("web-1", "facts.refresh"));
  expect([await endOfLog(), lineOf(await member("web-1"))]).toEqual([cursor, lineOf(before)]);
  expect(await ids("C@disks:/:used_percent<=100 and G@reboot_required:* and G@virtual:*")).toHaveLength(3);
  expect((await member("web-2")).facts.uptime).toBe("for ever");
});

describe("a key that no member has", () => {
  const typo = "* and not I@rol:db";
  const warning = 'muster: no member has the label "rol" (did you mean "role"?)\n';

  test("is warned of, once", async () => {
    const commands = [
      ["agents", typo],
      ["run", typo, "test.ping", "--async"],
      ["run", typo, "test.ping", "--dry-run", "--json"],
      ["label", typo, "absent-"],
    ];
    for (const finished of await Promise.all(commands.map((words) => mesh.muster(...words)))) {
      expect(finished).toMatchObject({ code: 0, stderr: warning });
    }
  });

  test("is named when the target matches nobody", async () => {
    await expect(mesh.client.run("I@rol:db", "test.ping").id).rejects.toThrow(/matches no member: .* "rol"/);
  });

  test("is refused under --strict, and nothing happens", async () => {
    const { client } = mesh;
    const commands = [
      ["sh", typo, `touch ${at("ran")}`],
      ["remove", typo, "--yes"],
    ];
    for (const finished of await Promise.all(commands.map((words) => mesh.muster(...words, "--strict")))) {
      expect(finished).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining('"rol"') });
    }
    const strict = { strict: true };
    for (const call of [
      () => client.dryRun(typo, "test.ping", strict),
      () => client.label(typo, { hit: "yes" }, strict),
      () => client.annotate(typo, { hit: "yes" }, strict),
      () => client.countMembers("*", "kernelreleas", strict),
    ]) {
      await expect(call()).rejects.toMatchObject({ code: "INVALID_ARGUMENT", reason: "unknown_key" });
    }
    expect([existsSync(at("ran")), await ids("not I@hit:*", strict)]).toEqual([false, Object.keys(factsOf)]);
  });

  test("does not stop a strict job from being published again under its request id", async () => {
    const publish = () => mesh.client.run("I@once:yes", "test.ping", { strict: true, requestId: "once" }).id;
    await mesh.client.label("web-1", { once: "yes" });
    const id = await publish();
    await mesh.client.label("I@once:yes", { once: null }, { strict: true });
    expect(await publish()).toBe(id);
  });

  test.each([
    ["n", 2, `'${typo}'`],
    ["y", 0, `'*' --canary '${typo}'`],
  ])("is asked about at a terminal, where %s exits with %i", async (answer, code, target) => {
    const terminal = inTerminal(`sh ${target} 'touch ${at("asked")}'`);
    await terminal.prints(/"rol".* target matches 3 members: db-1, web-\[1-2\]\. Go on\?/s);
    terminal.child.stdin?.write(`${answer}\n`);
    const finished = await terminal.finished;
    expect([finished.code, existsSync(at("asked"))]).toEqual([code, answer === "y"]);
    expect(finished.stdout.match(/no member has/g)).toHaveLength(1);
  });

  test("tells a token with a scope nothing about the members outside it, or about a group", async () => {
    await mesh.client.groups.set("hidden", "I@secret:yes");
    const scoped = await scopedClient("web-only", "web-*");
    expect((await scoped.members("I@secret:yes or I@secrex:yes or C@vault>0")).unknownKeys).toEqual([
      { kind: "label", key: "secret" },
      { kind: "label", key: "secrex" },
      { kind: "fact", key: "vault" },
    ]);
    expect((await scoped.members("N@hidden")).unknownKeys).toEqual([{ kind: "label", group: "hidden" }]);
    expect((await scoped.countMembers("*", "vault")).counts).toEqual([{ value: null, count: 2 }]);
  });
});

test("whoami describes the caller's own token", async () => {
  expect((await mesh.muster("whoami")).stdout).toBe(
    `name     admin\nrole     admin\nscope    none\nexpires  never\nmesh     ${mesh.address}\n`,
  );
  expect(await (await scopedClient("ann", "db-*")).whoami()).toMatchObject({
    name: "ann",
    role: "operator",
    scope: { target: "db-*" },
    expiresAt: expect.any(String),
    address: mesh.address,
  });
});

test("a context shows that it failed to open, until it opens", async () => {
  const failing = async () =>
    /^muster_contexts_failing (\d+)/m.exec(await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text())?.[1];
  const ping = async (options = {}) => (await only(mesh.client.run("box", "test.ping", options))).status;
  await mesh.client.contexts.add("box", "docker://box", { gateway: "web-1" });
  expect([await ping(), await failing()]).toEqual(["unreachable", "1"]);
  const { stdout, stderr } = await mesh.muster("agents", "--offline");
  expect(stdout).toMatch(/LAST SEEN\nbox +failed to open +-\n$/);
  expect(stderr).toMatch(/box failed to open at .*No such container/);
  expect((await (await scopedClient("boxer", "box")).members()).members[0].failure).toEqual({
    reason: "member_away",
    at: expect.any(String),
  });

  writeFileSync(at("running"), "");
  expect([await ping(), await ping({ user: "no-such-user" }), await failing()]).toEqual(["succeeded", "failed", "0"]);
  const opened = await member("box");
  expect([opened.failure, opened.facts.disks]).toEqual([
    undefined,
    expect.objectContaining({ "/": expect.anything() }),
  ]);
  await until("the open context to be seen again", async () => (await member("box")).lastSeen > opened.lastSeen);

  rmSync(at("running"));
  await only(mesh.client.run("box", "context.reset"));
  await ping();
  expect(jsonLines((await mesh.muster("agents", "box", "--json")).stdout)).toMatchObject([
    { online: true, lastSeen: expect.any(String), failure: { reason: "member_away", error: expect.any(String) } },
  ]);
});

test("an agent that is away was last seen when it left", async () => {
  expect(await ids("web-*", { offline: true })).toEqual([]);
  await mesh.agents.get("web-2")?.stop("SIGINT");
  await mesh.untilOnline("web-2", false);
  const { members } = await mesh.client.members("web-*", { offline: true });
  expect(members).toMatchObject([{ id: "web-2", lastSeen: members[0].since }]);
  expect(members[0].lastSeen).toMatch(/Z$/);
});
