import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { formatJoinToken, parseJoinToken } from "@muster/transport";
import { describe, expect, test } from "vitest";
import { Marker, only, sh, sharedMesh, statuses, untilRun } from "../support/fixtures.ts";
import { jsonLines, startMuster } from "../support/muster.ts";
import { freePort } from "../support/network.ts";
import { cleanEnv } from "../support/process.ts";

const mesh = sharedMesh({ agents: ["web-1", "web-2", "db-1"] });
const ids = async (target: string) =>
  jsonLines((await mesh().muster("agents", target, "--json")).stdout).map(({ id }) => id);
const newToken = async (...options: string[]) => (await mesh().muster("token", "create", "join", ...options)).stdout;
let folders = 0;
const tryJoin = (token: string, id: string) =>
  startMuster(["agent", "--dir", join(mesh().root, `try-${folders++}`), "--join", token, "--id", id]).finished;

describe("members", () => {
  test("are listed with their labels and facts", async () => {
    expect(jsonLines((await mesh().muster("agents", "db-1", "--json")).stdout)).toEqual([
      {
        id: "db-1",
        online: true,
        labels: {},
        facts: expect.objectContaining({
          kernel: "Linux",
          num_cpus: expect.any(Number),
          ipv4: expect.arrayContaining(["127.0.0.1"]),
        }),
      },
    ]);
    expect(await mesh().muster("agents", "nobody", "--json")).toEqual({ code: 0, stdout: "", stderr: "" });
    expect(await ids("G@kernel:linux and S@127.0.0.0/8 and not web-2")).toEqual(["db-1", "web-1"]);
  });

  test("are labelled and grouped, with effect on the very next job", async () => {
    await mesh().muster("label", "web-*", "role=web", "note=a=b c-", "old=1");
    await mesh().muster("label", "web-1", "old-");
    await mesh().muster("group", "set", "fresh", "I@role:web and not I@old:*");
    expect((await mesh().client.members("web-1")).members[0]?.labels).toEqual({ role: "web", note: "a=b c-" });
    expect(await statuses(mesh().client.run("N@fresh", "test.ping"))).toEqual({ "web-1": "succeeded" });
    expect((await mesh().muster("label", "nobody", "a=b")).code).toBe(2);
    expect((await mesh().muster("label", "web-1", "a b=c")).stderr).toContain("the label key");
  });

  test("are labelled all or not at all", async () => {
    const many = Object.fromEntries(Array.from({ length: 255 }, (_, i) => [`k${i}`, ""]));
    await expect(mesh().client.label("*", many)).rejects.toThrow(/would have 257 labels, and the limit is 256/);
    expect(await ids("I@k1:*")).toEqual([]);
  });

  test("cannot be grouped in a circle, or lose a group that is in use", async () => {
    await mesh().client.groups.set("inner", "db-*");
    await mesh().client.groups.set("outer", "N@inner");
    await expect(mesh().client.groups.set("inner", "N@outer")).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
    await expect(mesh().client.groups.remove("inner")).rejects.toThrow("the group outer uses inner");
    await mesh().muster("group", "remove", "outer");
    expect(jsonLines((await mesh().muster("group", "list", "--json")).stdout).map(({ name }) => name)).toEqual([
      "fresh",
      "inner",
    ]);
  });

  test("take facts from a file, and again on facts.refresh", async () => {
    const path = join(mesh().root, "facts.yaml");
    writeFileSync(path, "\ufeffos: Plan9\r\n\r\nosrelease: 8.10\r\nsite: {region: eu}\r\n");
    await mesh().startAgent("odd", "--facts", path);
    expect(await ids("G@os:plan9 and G@osrelease:8.10 and G@site:region:eu and G@kernel:Linux")).toEqual(["odd"]);

    writeFileSync(path, "os: [");
    expect((await only(mesh().client.run("odd", "facts.refresh"))).error).toMatch(
      /^cannot read .*facts.yaml, line 1: /,
    );
    writeFileSync(path, "os: Haiku");
    await only(mesh().client.run("odd", "facts.refresh"));
    expect(await ids("G@os:haiku")).toEqual(["odd"]);
  });

  test("cannot stall the mesh with a fact that a regular expression runs away on", async () => {
    writeFileSync(join(mesh().root, "facts.yaml"), `bait: ${"a".repeat(5000)}`);
    await only(mesh().client.run("odd", "facts.refresh"));
    await expect(mesh().client.members("P@bait:(a+)+\\1b")).rejects.toThrow(/odd/);
    expect(await ids("odd")).toEqual(["odd"]);
  });

  test("are removed for good, one at once and several only when confirmed", async () => {
    const [agent] = await Promise.all([mesh().startAgent("old-1"), mesh().startAgent("old-2")]);
    const gate = new Marker(mesh());
    const job = sh(mesh(), "old-1", gate.wait);
    await untilRun(mesh(), await job.id, "old-1", "running");
    expect(await mesh().muster("remove", "old-*")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("add --yes"),
    });

    expect((await mesh().muster("remove", "old-*", "--yes")).stdout).toBe("removed 2 members: old-[1-2]\n");
    expect(await agent.finished).toMatchObject({ code: 3, stderr: expect.stringContaining("removed from the mesh") });
    expect(await only(job)).toMatchObject({
      status: "lost",
      reason: "member_removed",
      error: "the member was removed",
    });
    expect((await mesh().spawnAgent("old-1").finished).code).toBe(3);
    gate.open();

    rmSync(mesh().agentDir("old-1"), { recursive: true, maxRetries: 5 });
    await mesh().startAgent("old-1");
    expect((await mesh().muster("remove", "old-1")).code).toBe(0);
  });

  test("stop being waited for once they are removed while away", async () => {
    await (await mesh().startAgent("gone")).stop();
    await mesh().untilOnline("gone", false);
    const job = mesh().client.run("gone", "test.ping", { waitOnlineMs: 3_600_000 });
    await job.id;
    await mesh().muster("remove", "gone");
    expect(await only(job)).toMatchObject({
      status: "unreachable",
      reason: "member_removed",
      error: "the member was removed",
    });
  });
});

describe("joining", () => {
  test("cannot take over an id that exists", async () => {
    expect(await tryJoin(mesh().joinToken, "web-1")).toMatchObject({
      code: 3,
      stderr: expect.stringContaining("another machine already has the id web-1"),
    });
    expect((await only(mesh().client.run("web-1", "test.ping"))).value).toBe(true);
  });

  test("is held to the token's labels, ids and uses, and needs the token only once", async () => {
    const token = await newToken("--label", "role=cache", "--id", "cache-*", "--uses", "1");
    expect(token).toMatch(/^\S+\n$/);
    expect((await tryJoin(token, "db-9")).stderr).toContain("for ids like cache-*");
    const dir = mesh().agentDir("cache-1");
    const first = startMuster(["agent"], {
      env: cleanEnv({ MUSTER_DIR: dir, MUSTER_JOIN: token, MUSTER_ID: "cache-1" }),
    });
    await first.prints(/connected/);
    await first.stop();
    expect(await ids("I@role:cache")).toEqual(["cache-1"]);
    expect((await tryJoin(token, "cache-2")).stderr).toContain("used as often as it allows");
    expect(statSync(join(dir, "key.pem")).mode & 0o777).toBe(0o600);

    // The answer to its join is lost, and its first address is dead.
    rmSync(join(dir, "agent.json"));
    const again = startMuster([
      "agent",
      "--dir",
      dir,
      "--join",
      token,
      "--id",
      "cache-1",
      "--server",
      `127.0.0.1:${await freePort()},${mesh().address}`,
    ]);
    await again.prints(/"connected"/);
    await again.stop();
  });

  test("is refused with a token that has expired, was revoked, or is not whole", async () => {
    expect((await tryJoin(await newToken("--ttl", "1ms"), "x")).stderr).toContain("has expired");
    const revoked = await newToken("--name", "short-lived");
    await mesh().muster("token", "revoke", "short-lived");
    expect((await tryJoin(revoked, "x")).stderr).toContain("revoked");
    expect(await tryJoin(mesh().joinToken.slice(0, -1), "x")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("only part of one"),
    });
    expect((await tryJoin(mesh().joinToken, "../x")).code).toBe(2);
  });

  test("does not send the token to a server with another CA", async () => {
    const token = formatJoinToken({ ...parseJoinToken(mesh().joinToken), caFingerprint: "A".repeat(43) });
    expect((await tryJoin(token, "x")).stderr).toContain("its CA differs");
    expect(await ids("x")).toEqual([]);
  });
});

describe("tokens", () => {
  test("work with only the three variables, and not once revoked", async () => {
    const token = (await mesh().muster("token", "create", "api", "--name", "ci", "--role", "operator")).stdout.trim();
    const env = cleanEnv({
      HOME: mesh().root,
      MUSTER_SERVER: mesh().address,
      MUSTER_TOKEN: token,
      MUSTER_CA: join(mesh().dir, "ca.pem"),
    });
    const ping = () => startMuster(["run", "web-1", "test.ping"], { env }).finished;
    expect((await ping()).code).toBe(0);
    expect((await mesh().muster("token", "list")).stdout).toMatch(/^ci +api +never +operator$/m);
    expect((await mesh().muster("token", "create", "api", "--name", "ci", "--role", "admin")).stderr).toContain(
      "already a token named ci",
    );
    await mesh().muster("token", "revoke", "ci");
    expect((await ping()).code).toBe(3);
  });

  test("keep the last administrator", async () => {
    expect((await mesh().muster("token", "revoke", "admin")).stderr).toContain("last admin token");
  });

  test("are in no log and nowhere in Redis, and logs name the job and the member", async () => {
    const { job } = await only(mesh().client.run("web-1", "test.ping"));
    const admin = JSON.parse(readFileSync(join(mesh().dir, "client.json"), "utf8")).token;
    const written = mesh().logs + mesh().redis.appendOnlyText();
    expect(written).toContain(job);
    for (const secret of [admin.slice(-43), mesh().joinToken.slice(-43), "PRIVATE KEY"])
      expect(written).not.toContain(secret);
    expect(statSync(join(mesh().dir, "client.json")).mode & 0o777).toBe(0o600);
    await expect
      .poll(() => jsonLines(mesh().agents.get("web-1")?.stderr ?? ""))
      .toContainEqual(expect.objectContaining({ job, member: "web-1" }));
  });
});
