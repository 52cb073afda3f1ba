import { join } from "node:path";
import { connect, type Mesh } from "@muster/client";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { asAgent, dial } from "../support/callers.ts";
import { Marker, only, sh, sharedMesh, statuses } from "../support/fixtures.ts";
import { jsonLines } from "../support/muster.ts";
import { until } from "../support/process.ts";
import { uses } from "../support/programs.ts";

await uses("python3");

const mesh = sharedMesh({ agents: ["web-1", "db-1"], serve: ["--join-rate", "5"] });
const opened: Mesh[] = [];
afterAll(() => Promise.all(opened.map((client) => client.close())));

async function as(name: string, role = "operator", scope?: object, more = {}): Promise<Mesh> {
  const token = await mesh().client.tokens.createApi({ name, role, scope, ...more });
  opened.push(await connect({ dir: mesh().dir, token }));
  return opened.at(-1);
}

const denied = (text: string) => ({ code: "PERMISSION_DENIED", message: expect.stringContaining(text) });
const ids = async (client: Mesh, target = "*") => (await client.members(target)).members.map(({ id }) => id);

let web: Mesh;
beforeAll(async () => {
  await mesh().client.label("web-1", { role: "wéb" });
  await mesh().client.groups.set("all", "web-1 or db-1");
  web = await as("web", "admin", { target: "I@role:wéb" });
});

describe("a token with a scope", () => {
  test("runs jobs on its own members, and a target that reaches further is refused whole", async () => {
    expect(await statuses(web.run("web-*", "test.ping"))).toEqual({ "web-1": "succeeded" });
    const marker = new Marker(mesh());
    for (const target of ["*", "db-1", "N@all", "not web-2"]) {
      await expect(web.run(target, "cmd.run", { args: [marker.add()] }).id).rejects.toMatchObject(
        denied("1 member outside the scope"),
      );
    }
    await expect(web.dryRun("*", "test.ping")).rejects.toMatchObject(denied('which is "I@role:wéb"'));
    expect((await web.dryRun("G@kernel:Linux", "test.ping")).members).toMatchObject([{ id: "web-1" }]);
    expect(marker.lines).toEqual([]);
  });

  test("lists and watches only its own members", async () => {
    expect([await ids(web), await ids(web, "N@all"), (await web.members("L@db-1")).unknownIds]).toEqual([
      ["web-1"],
      ["web-1"],
      ["db-1"],
    ]);
    expect(await web.groups.list()).toEqual([{ name: "all", target: "" }]);
    const watch = web.changes.members();
    await watch.next();
    for (const id of ["db-1", "web-1"]) await mesh().client.annotate(id, { note: "x" });
    for await (const { changes } of watch) {
      if (changes.length === 0) continue;
      expect(changes.map(({ subject }) => subject.id)).toEqual(["web-1"]);
      break;
    }
  });

  test("sees of another's job only the runs on its members", async () => {
    const watch = web.changes.jobs();
    await watch.next();
    const hidden = (await only(sh(mesh(), "db-1", "true"))).job;
    const job = sh(mesh(), "L@web-1,db-1", 'echo "$MUSTER_MEMBER_ID"; [ "$MUSTER_MEMBER_ID" = web-1 ]');
    await job.results();
    const id = await job.id;
    const seen: unknown[] = [await web.job(id), await web.runs(id), await web.jobs()];
    for await (const event of web.watch(id).events()) seen.push(event);
    for await (const { changes } of watch)
      if (seen.push(changes) && changes.some(({ kind, subject }) => kind === "finished" && subject.id === id)) break;
    expect(JSON.stringify(seen)).not.toMatch(new RegExp(`db-1|${hidden}`));
    expect(await web.job(id)).toMatchObject({ state: "succeeded", counts: { total: 1, failed: 0 } });
    expect(await web.watch(id).results()).toMatchObject([{ agent: "web-1", stdout: "web-1\n" }]);
    for (const read of [
      () => web.job(hidden),
      () => web.runs(hidden),
      () => web.watch(hidden).results(),
      () => web.retry(hidden).id,
    ]) {
      await expect(read()).rejects.toMatchObject({ code: "NOT_FOUND" });
    }
    await expect(web.watch(id).cancel()).rejects.toMatchObject(denied("reaches outside"));
    await expect(web.retry(id).id).rejects.toMatchObject(denied("reaches outside"));
  });

  test("cannot widen itself, though it is an administrator's", async () => {
    const attempts = [
      () => web.label("db-1", { role: "wéb" }),
      () => web.groups.set("mine", "*"),
      () => web.contexts.add("web-2", "ssh://localhost", { via: "db-1" }),
      () => web.modules.remove("ansible"),
      () => web.tokens.createApi({ name: "wider", role: "admin" }),
      () => web.tokens.createJoin({ labels: { role: "wéb" } }),
      () => web.audit().next(),
      () => web.reactors.read("any"),
    ];
    for (const attempt of attempts)
      await expect(attempt()).rejects.toMatchObject(denied("needs a token with no scope"));
    await expect(web.annotate("db-1", { a: "b" })).rejects.toMatchObject(denied("outside the scope"));
    await expect(web.remove((await mesh().client.members("db-1")).members)).rejects.toMatchObject(
      denied("outside the scope"),
    );
  });

  test("cannot retry its own job on a member that has left its scope", async () => {
    await mesh().client.label("db-1", { role: "wéb" });
    const { job } = await only(web.run("db-1", "cmd.run", { args: ["false"] }));
    await mesh().client.label("db-1", { role: null });
    await expect(web.retry(job).id).rejects.toMatchObject(denied("outside the scope"));
  });

  test("cannot use the hash of a content that it did not upload", async () => {
    const content = Buffer.from("the database's password");
    const sha256 = await mesh().client.upload(content);
    const write = () =>
      web.run("web-1", "file.write", { args: [join(mesh().root, "leak")], kwargs: { sha256 }, files: [sha256] });
    await expect(write().id).rejects.toThrow("has not been uploaded");
    await web.upload(content);
    expect((await only(write())).status).toBe("succeeded");
  });

  test("is held to its functions, and then to its variables and users", async () => {
    const flags = ["--name", "pinger", "--role", "operator", "--function", "test.*", "--allow-env", "LC_*"];
    const token = (await mesh().muster("token", "create", "api", ...flags)).stdout.trim();
    const pinger = await connect({ dir: mesh().dir, token });
    opened.push(pinger);
    expect((await only(pinger.run("db-1", "test.ping", { env: { LC_ALL: "C" } }))).status).toBe("succeeded");
    await expect(pinger.dryRun("*", "cmd.run")).rejects.toMatchObject(
      denied("cmd.run is outside the scope of the token pinger, which allows test.*"),
    );
    await expect(pinger.run("*", "test.ping", { env: { LD_PRELOAD: "x" } }).id).rejects.toMatchObject(
      denied('"LD_PRELOAD"'),
    );
    await expect(pinger.run("*", "test.ping", { user: "root" }).id).rejects.toMatchObject(denied("the user root"));
    const retried = pinger.retry((await only(sh(mesh(), "db-1", "false"))).job).id;
    await expect(retried).rejects.toMatchObject(denied("its function is outside it"));
    await expect(retried).rejects.toMatchObject({ message: expect.not.stringContaining("cmd.run") });
  });

  test.each(["viewer", "operator", "admin"])("as a %s, sees only jobs whose call lies within it", async (role) => {
    const scope = { functions: ["test.*"], env: ["APP_*"], users: ["app"] };
    const narrow = await as(`narrow-${role}`, role, scope);
    const both = await as(`both-${role}`, role, { ...scope, target: "web-1" });
    const watch = narrow.changes.jobs();
    await watch.next();
    const run = async (name: string, options: object) => {
      const job = mesh().client.run("L@web-1,db-1", name, { args: ["echo s3cr3t"], ...options });
      return (await job.results()) && job.id;
    };
    const hidden = [
      await run("cmd.run", {}),
      await run("test.echo", { env: { APP_A: "1", DB_PASSWORD: "s3cr3t" } }),
      await run("test.echo", { user: "nosuch" }),
      await run("test.echo", { env: { DB_PASSWORD: "s3cr3t" }, sensitive: true }),
    ];
    const shown = await run("test.echo", { args: ["open"], env: { APP_A: "1" }, user: "app" });

    const seen: unknown[] = [await narrow.jobs(), await both.jobs(), await narrow.jobs({ function: "cmd.run" })];
    for await (const { changes } of watch)
      if (seen.push(changes) && changes.some(({ subject }) => subject.id === shown)) break;
    expect(JSON.stringify(seen)).not.toMatch(new RegExp(["s3cr3t", ...hidden].join("|")));
    for (const [client, id] of [narrow, both].flatMap((client) => hidden.map((id) => [client, id] as const))) {
      for (const read of [() => client.job(id), () => client.runs(id), () => client.watch(id).results()])
        await expect(read()).rejects.toMatchObject({ code: "NOT_FOUND" });
    }
    expect([(await narrow.runs(shown)).length, await both.runs(shown)]).toMatchObject([2, [{ agent: "web-1" }]]);
    expect((await both.jobs()).jobs[0]).toMatchObject({ id: shown, counts: { total: 1 } });
  });

  test("judges a job of an earlier release by its arguments, and hides it once they are erased", async () => {
    const reader = await as("old-jobs", "viewer", { functions: ["test.*"] });
    const ids = [{}, { A: "1" }].map((env) => mesh().client.run("db-1", "test.ping", { env }).id);
    const [plain, withVariable] = await Promise.all(ids);
    const erase = (id: string, field: string) => mesh().redis.call("HDEL", `muster:{job-result}:job:${id}`, field);
    for (const id of [plain, withVariable]) await erase(id, "asks");
    expect((await reader.watch(plain).results()).length).toBe(1);
    await erase(plain, "invocation");
    for (const id of [plain, withVariable]) await expect(reader.job(id)).rejects.toMatchObject({ code: "NOT_FOUND" });
  });

  test("cancels, labels and retries another's job only if it could have published it", async () => {
    const scope = { target: "web-1", functions: ["file.*"], env: ["APP_*"] };
    const token = await mesh().client.tokens.createApi({ name: "app", role: "operator", scope });
    const app = await connect({ dir: mesh().dir, token });
    opened.push(app);
    const content = Buffer.from("not the token's");
    const sha256 = await mesh().client.upload(content);
    const failed = async (target: string, options: object) => {
      const job = mesh().client.run(target, "file.write", { args: ["/nosuch/file", "text"], ...options });
      return (await job.results()) && job.id;
    };
    const changes = (jobId: string) => [
      () => app.watch(jobId).cancel(),
      () => app.labelJob(jobId, { labels: { a: "b" } }),
      () => app.retry(jobId).id,
    ];
    const withFile = await failed("web-1", { args: ["/nosuch/file"], kwargs: { sha256 }, files: [sha256] });
    const outside = {
      [await failed("web-1", { env: { OTHER: "1" } })]: "a variable or the user is outside",
      [await failed("web-1", { user: "nosuch" })]: "a variable or the user is outside",
      [await failed("L@web-1,db-1", {})]: "some of the members are outside",
      [withFile]: "has not uploaded the job's files",
    };
    for (const [id, reason] of Object.entries(outside))
      for (const change of changes(id)) await expect(change()).rejects.toMatchObject(denied(reason));

    await app.upload(content);
    for (const id of [withFile, await failed("web-1", { env: { APP_A: "1" } })])
      for (const change of changes(id)) await change();
  });

  test.each([
    [{ target: "G@os:Debian" }, "ids and labels alone"],
    [{ target: "N@all" }, "ids and labels alone"],
    [{ target: "" }, "is empty"],
    [{ targets: "web-*" }, 'no option "targets"'],
    [{ env: ["A"] }, "only along with functions"],
  ])("cannot be made with %j", async (scope, message) => {
    await expect(as("wrong", "viewer", scope)).rejects.toThrow(message);
  });
});

test("a token that expires loses its open stream", async () => {
  const watch = (await as("short", "viewer", undefined, { ttlMs: 3000 })).changes.jobs();
  const drain = async (): Promise<never> => watch.next().then(drain);
  await watch.next();
  await expect(drain()).rejects.toThrow("the token short has expired");
});

test("the audit log has who did what to which members, from where, and refusals too", async () => {
  const { job } = await only(web.run("web-1", "cmd.run", { args: ["echo s3cr3t"], env: { KEY: "s3cr3t" } }));
  await web.run("db-1", "test.ping").id.catch(() => {});
  await dial(mesh(), asAgent(mesh(), "db-1"))
    .stub("ContextService")
    .ListTokens({})
    .catch(() => {});
  const many = Array.from({ length: 30 }, (_, i) => `far-${String(i).padStart(2, "0")}`);
  for (const id of many) await mesh().client.contexts.add(id, "docker://unused", { gateway: "db-1" });
  await mesh().client.label("far-*", { far: "yes" });

  const { stdout } = await mesh().muster("audit", "--json", "--after", "0-0");
  const entries = jsonLines(stdout).filter(({ action }) => action !== "AddContext");
  const from = { address: expect.stringMatching(/^127\.0\.0\.1:\d+$/), time: expect.stringMatching(/Z$/) };
  expect(entries.slice(-4)).toMatchObject([
    { who: "token web", ...from, members: ["web-1"], details: { job, function: "cmd.run", env: "KEY" } },
    { who: "token web", ...from, details: { target: "db-1" }, refusal: expect.stringContaining("outside the scope") },
    { who: "agent db-1", action: "ListTokens", refusal: expect.any(String) },
    { who: "token admin", action: "LabelMembers", members: many, details: { changes: "far=yes" } },
  ]);
  expect(
    entries
      .filter(({ action }) => action === "Join")
      .flatMap(({ members }) => members)
      .sort(),
  ).toEqual(["db-1", "web-1"]);
  expect(stdout).not.toMatch(/s3cr3t|muster-(api|join)\./);
  expect((await mesh().muster("audit", "--who", "db-1", "--refused")).stdout).toMatch(
    /^TIME.*\n.*agent db-1.*REFUSED: ListTokens[^\n]*\n$/,
  );
});

test("joins and wrong tokens are rate-limited, and a token that has worked still does", async () => {
  const codeOf = (call: Promise<unknown>) => call.catch((error) => error.code);
  const stranger = dial(mesh(), {}).stub("ContextService");
  const joins = await Promise.all(Array.from({ length: 8 }, () => codeOf(stranger.Join({}))));
  expect(new Set(joins)).toEqual(new Set(["INVALID_ARGUMENT", "RESOURCE_EXHAUSTED"]));

  let guesses = 0;
  const guess = () => codeOf(stranger.ListMembers({}, { metadata: { authorization: `Bearer guess-${guesses++}` } }));
  expect(await guess()).toBe("UNAUTHENTICATED");
  await until("the limit", async () => (await guess()) === "RESOURCE_EXHAUSTED");
  expect(await ids(web)).toEqual(["web-1"]);
  expect((await mesh().client.audit().next()).value.refusal).toContain("too many wrong tokens");
});
