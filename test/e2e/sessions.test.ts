import { chmodSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { connect, type Mesh } from "@muster/client";
import { limits } from "@muster/protocol";
import { expect, onTestFinished, test } from "vitest";
import { dial } from "../support/callers.ts";
import { only, sharedMesh } from "../support/fixtures.ts";
import { postJson } from "../support/http.ts";
import { jsonLines, startMuster } from "../support/muster.ts";
import { cleanEnv, until } from "../support/process.ts";
import { uses } from "../support/programs.ts";
import { TestMesh } from "../support/test-mesh.ts";

await uses("faketime");

const mesh = sharedMesh({ agents: ["web-1", "db-1"], web: true, fakeClock: true });
const signIn = (request: object) => postJson(mesh().webUrl, "SignIn", request);
const secretIn = (link: string): string => new URL(link).hash.replace("#link=", "");
const refused = { code: "UNAUTHENTICATED" };

async function as(token: string): Promise<Mesh> {
  const client = await connect({ dir: mesh().dir, token });
  onTestFinished(() => client.close());
  return client;
}

const untilRefused = (client: Mesh) =>
  until("a refusal", () =>
    client.whoami().then(
      () => false,
      ({ code }) => code === refused.code,
    ),
  );

test("a link has its secret in the fragment, and works once however many try it", async () => {
  const { stdout } = await mesh().muster("console", "--print");
  expect(stdout).toMatch(new RegExp(`^${mesh().webUrl}/#link=muster-link\\.[\\w-]{43}\n$`));
  const link = secretIn(stdout.trim());
  await expect((await as(link)).whoami()).rejects.toMatchObject(refused);
  const answers = await Promise.all([1, 2, 3, 4].map(() => signIn({ link })));
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 401, 401, 401]);
  const { secret } = answers.find(({ status }) => status === 200);
  expect((await signIn({ link: secret })).status).toBe(401);
  expect((await signIn({ token: secret })).status).toBe(401);
  expect(mesh().logs + JSON.stringify(await mesh().client.audit({}).next())).not.toMatch(/muster-(link|session)\./);
});

test("`muster console` hands the link to the desktop's browser", async () => {
  const [bin, opened] = [join(mesh().root, "bin"), join(mesh().root, "opened")];
  mkdirSync(bin);
  writeFileSync(join(bin, "xdg-open"), `#!/bin/sh\necho "$1" > ${opened}\n`);
  chmodSync(join(bin, "xdg-open"), 0o755);
  const env = cleanEnv({ PATH: [bin, process.env.PATH].join(delimiter) });
  const { code, stdout } = await startMuster(["--dir", mesh().dir, "console"], { env }).finished;
  expect([code, await until("the browser", () => readFileSync(opened, "utf8"))]).toEqual([0, stdout]);
});

test("a link gives its maker's role, scope and jobs, until that token ends", async () => {
  const scope = { target: "web-*", functions: ["test.*"] };
  const maker = await as(await mesh().client.tokens.createApi({ name: "ci", role: "operator", scope }));
  const unused = secretIn(await maker.sessions.createLink());
  const browser = await as((await signIn({ link: secretIn(await maker.sessions.createLink()) })).secret);
  expect(await browser.whoami()).toMatchObject({ name: "ci", role: "operator", scope });
  await expect(browser.run("db-1", "test.ping").id).rejects.toMatchObject({ code: "PERMISSION_DENIED" });
  const secret = maker.run("web-1", "test.echo", { args: ["hush"], sensitive: true });
  await secret.results();
  expect(await only(browser.watch(await secret.id))).toMatchObject({ value: "hush" });
  await expect(browser.sessions.createLink()).rejects.toThrow(/a browser's session cannot make links/);

  await mesh().client.tokens.revoke("ci");
  await mesh().client.tokens.createApi({ name: "ci", role: "admin" });
  await untilRefused(browser);
  expect((await signIn({ link: unused })).status).toBe(401);
  expect((await mesh().client.sessions.list()).filter(({ name }) => name === "ci")).toEqual([]);
});

test("only an administrator with no scope sees and ends the sessions of others", async () => {
  const open = async (name: string, role: "viewer" | "admin", scope?: object) => {
    const token = await mesh().client.tokens.createApi({ name, role, scope });
    const { secret, session } = await signIn({ token });
    return { token, id: session.id, client: await as(secret) };
  };
  const [one, scoped] = [await open("one", "viewer"), await open("scoped", "admin", { target: "web-*" })];
  expect(await scoped.client.sessions.list()).toMatchObject([{ id: scoped.id, method: "token" }]);
  await expect(scoped.client.sessions.revoke(one.id)).rejects.toMatchObject({ code: "NOT_FOUND" });
  await expect(scoped.client.sessions.revokeAllOf("one")).rejects.toMatchObject({ code: "NOT_FOUND" });

  expect(jsonLines((await mesh().muster("session", "list", "--json")).stdout)).toContainEqual(
    expect.objectContaining({ id: one.id, name: "one", role: "viewer" }),
  );
  expect((await mesh().muster("session", "revoke", one.id.slice(0, 10))).stdout).toBe("ended 1 session\n");
  await untilRefused(one.client);
  expect(await (await as(one.token)).whoami()).toMatchObject({ name: "one" });
  await signIn({ token: scoped.token });
  expect((await mesh().muster("session", "revoke", "--name", "scoped")).stdout).toBe("ended 2 sessions\n");
  expect(jsonLines((await mesh().muster("audit", "--json", "--action", "RevokeSession")).stdout)).toContainEqual(
    expect.objectContaining({ who: "token admin", details: { name: "one", session: one.id } }),
  );
});

test("past its limit of sessions, a token loses its unused links, and then its oldest", async () => {
  const token = await mesh().client.tokens.createApi({ name: "busy", role: "viewer" });
  const { session: oldest } = await signIn({ token });
  const sessions = dial(mesh(), { token }).stub("SessionService");
  for (let i = 0; i < limits.sessionsPerIdentity; i++) await sessions.CreateLink({});
  expect((await sessions.ListSessions({})).sessions).toMatchObject([{ id: oldest.id }]);
  for (let i = 0; i < limits.sessionsPerIdentity; i++) await sessions.SignIn({ token });
  const ids = (await (await as(token)).sessions.list()).map(({ id }) => id);
  expect([ids.length, ids.includes(oldest.id)]).toEqual([limits.sessionsPerIdentity, false]);
});

test("a link lasts 5 minutes, and a session 12 hours or as long as its token", async () => {
  const brief = await mesh().client.tokens.createApi({ name: "brief", role: "viewer", ttlMs: 3_600_000 });
  const [early, late] = [await mesh().client.sessions.createLink(), await mesh().client.sessions.createLink()];
  const short = await signIn({ token: brief });
  expect(Date.parse(short.session.expiresAt)).toBe(Date.parse((await (await as(brief)).whoami()).expiresAt));

  mesh().clock.step(200_000);
  const { secret, session } = await signIn({ link: secretIn(early) });
  expect(Date.parse(session.expiresAt) - Date.parse(session.createdAt)).toBe(12 * 3_600_000);
  mesh().clock.step(101_000);
  expect(await signIn({ link: secretIn(late) })).toMatchObject({
    status: 401,
    message: expect.stringMatching(/expired/),
  });
  const browser = await as(secret);
  mesh().clock.step(11 * 3_600_000);
  await untilRefused(await as(short.secret));
  await browser.whoami();
  mesh().clock.step(2 * 3_600_000);
  await untilRefused(browser);
});

test("a mesh with no console says how to get one, and wrong links are throttled", async () => {
  const plain = await TestMesh.start();
  onTestFinished(() => plain.stop());
  expect(await plain.muster("console", "--print")).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(/--web-listen/),
  });
  const sessions = dial(plain, {}).stub("SessionService");
  await until("the limit", () => sessions.SignIn({ link: "guess" }).catch(({ code }) => code === "RESOURCE_EXHAUSTED"));
});
