import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { postJson } from "../support/http.ts";
import { TestProvider, Visitor } from "../support/identity-provider.ts";
import { jsonLines, scratchDir, startMuster } from "../support/muster.ts";
import { freePort } from "../support/network.ts";
import { until } from "../support/process.ts";
import { TestMesh } from "../support/test-mesh.ts";

const root = scratchDir();
let provider: TestProvider;
let mesh: TestMesh;
/** Another publisher, as behind the same load balancer. It sends the client's secret in a header. */
let replicaUrl: string;

beforeAll(async () => {
  provider = await TestProvider.start();
  const oidc = ["--oidc-config", provider.writeSettings(root)];
  mesh = await TestMesh.start({ agents: ["web-1", "db-1"], web: true, serve: oidc });
  provider.admit(mesh.webUrl);
  replicaUrl = `http://127.0.0.1:${await freePort()}`;
  const web = ["--web-listen", new URL(replicaUrl).host, "--web-url", mesh.webUrl];
  const basic = ["--oidc-config", provider.writeSettings(root, "basic.yaml", "client_auth: basic\n")];
  mesh.spawn("serve", "publisher", "--listen", "127.0.0.1:0", ...mesh.peerArgs, ...web, ...basic);
  await until("the replica", async () => (await fetch(`${replicaUrl}/healthz`)).ok);
});

afterAll(async () => {
  await mesh?.stop();
  provider.stop();
  rmSync(root, { recursive: true });
});

beforeEach(() => {
  provider.declines = false;
});

async function signIn(person: TestProvider["person"], visitor = new Visitor(), to = "/jobs?state=failed") {
  provider.person = person;
  const { url, status, page } = await visitor.visit(`${mesh.webUrl}/auth/login?to=${encodeURIComponent(to)}`);
  const refusal = decodeURIComponent(/name="sign-in-refusal" content="([^"]*)"/.exec(page)?.[1] ?? "");
  const call = (rpc: string, body = {}, at = mesh.webUrl) =>
    postJson(at, rpc, body, { cookie: visitor.cookieHeader, origin: mesh.webUrl });
  return { url, status, refusal, call };
}

const audit = async (who: string) => jsonLines((await mesh.muster("audit", "--json", "--who", who)).stdout);
const ping = (target: string) => ({ target, function: "test.ping" });

test("a person's first mapped group gives the role and the scope, and the audit log names the person", async () => {
  const { url, call } = await signIn({ sub: "1", email: "web@example.com", groups: ["staff", "web"] });
  expect(url).toBe(`${mesh.webUrl}/jobs?state=failed`);
  expect(Object.fromEntries(provider.requests.at(-1) ?? [])).toMatchObject({ code_challenge_method: "S256" });
  expect(provider.authorizations).toEqual([undefined]);
  expect((await call("WhoAmI")).token).toMatchObject({
    name: "web@example.com",
    role: "ROLE_OPERATOR",
    scope: { target: "web-*" },
  });
  const { jobId } = await call("Publish", ping("web-1"));
  expect((await mesh.client.job(jobId)).publisher).toBe("web@example.com");
  expect(await call("Publish", ping("db-1"))).toMatchObject({
    status: 403,
    message: expect.stringMatching(/the person web@/),
  });
  expect(await audit("web@example.com")).toMatchObject(
    expect.arrayContaining([
      expect.objectContaining({ who: "person web@example.com", action: "Publish", members: ["web-1"] }),
      expect.objectContaining({ action: "SignIn", details: expect.objectContaining({ subject: "1", group: "web" }) }),
    ]),
  );
});

test("one person's sign-ins are one identity, and someone who takes the same name is another", async () => {
  const publish = async (sub: string) => {
    const { call } = await signIn({ sub, email: "shared@example.com", groups: ["sre"] });
    return (await call("Publish", { ...ping("web-1"), requestId: "the same" })).jobId;
  };
  const [first, again, other] = [await publish("2"), await publish("2"), await publish("3")];
  expect([again === first, other === first]).toEqual([true, false]);
});

test.each([
  [{ groups: ["guests"] }, /no group in the claim "groups" is mapped to a role, and the claim has "guests"/],
  [{}, /sent no claim "groups"/],
  [{ hasgroups: true }, /left out the claim "groups" as too long/],
])("with %j there is no entry, and the refusal says why", async (claims, message) => {
  const { status, refusal, call } = await signIn({ sub: "4", email: "out@example.com", ...claims });
  expect([status, refusal]).toEqual([403, expect.stringMatching(message)]);
  expect((await call("WhoAmI")).status).toBe(401);
  expect(await audit("out@example.com")).toContainEqual(
    expect.objectContaining({ refusal: expect.stringMatching(message) }),
  );
});

test("a sign-in begins on one replica, ends on another, and is revoked on both", async () => {
  const visitor = new Visitor();
  visitor.reroute = (url) => url.replace(`${mesh.webUrl}/auth/callback`, `${replicaUrl}/auth/callback`);
  const { call } = await signIn({ sub: "5", email: "roams@example.com", groups: "staff" }, visitor);
  const statuses = async () => [(await call("WhoAmI")).status, (await call("WhoAmI", {}, replicaUrl)).status];
  expect(await statuses()).toEqual([200, 200]);
  expect(provider.authorizations.at(-1)).toMatch(/^Basic /);
  await mesh.client.sessions.revokeAllOf("roams@example.com");
  expect(await statuses()).toEqual([401, 401]);
});

test("a callback works only in the browser that began it, and leads nowhere but to the console", async () => {
  const staff = { sub: "6", email: "staff@example.com", groups: ["staff"] };
  let callback = "";
  const starter = new Visitor();
  starter.reroute = (url) => {
    if (!url.startsWith(`${mesh.webUrl}/auth/callback`)) return url;
    callback = url;
    return mesh.webUrl;
  };
  await signIn(staff, starter);
  const other = new Visitor();
  expect([(await other.visit(callback)).status, other.cookies.size]).toEqual([401, 0]);

  for (const to of ["//127.0.0.1:1/", "http://127.0.0.1:1/", "/\\127.0.0.1:1"]) {
    expect((await signIn(staff, new Visitor(), to)).url).toBe(`${mesh.webUrl}/`);
  }
  provider.declines = true;
  expect((await signIn(staff)).refusal).toMatch(/refused the sign-in: access_denied/);
});

async function login(dir: string, person: TestProvider["person"]) {
  provider.person = person;
  const command = mesh.track(startMuster(["--dir", dir, "login", mesh.webUrl]));
  await command.prints(/confirm the code [A-Z-]+\n/);
  await new Visitor().visit(/^Open (\S+)/.exec(command.stdout)?.[1] ?? "");
  return command.finished;
}

test("`muster login` sets up a bare machine by the device flow, and `logout` ends that session and its links'", async () => {
  const dir = join(root, "laptop");
  const muster = (...args: string[]) => startMuster(["--dir", dir, ...args]).finished;
  expect(await login(dir, { sub: "7", email: "cli@example.com", groups: ["sre"] })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/signed in as cli@example\.com, with the admin role/),
  });
  expect(statSync(join(dir, "login.json")).mode & 0o777).toBe(0o600);
  expect(await muster("run", "*", "test.ping")).toMatchObject({ code: 0 });

  const link = (await muster("console", "--print")).stdout.trim().split("=")[1];
  expect((await postJson(mesh.webUrl, "SignIn", { link })).session).toMatchObject({ name: "cli@example.com" });
  const methods = async () =>
    (await mesh.client.sessions.list()).flatMap(({ name, method }) => (name === "cli@example.com" ? method : []));
  expect((await methods()).sort()).toEqual(["device", "link"]);
  expect(await muster("logout")).toMatchObject({ code: 0, stdout: "signed out\n" });
  expect([await methods(), existsSync(join(dir, "login.json"))]).toEqual([[], false]);
});

test("`muster login` keeps the administrator's token, and says why it is refused", async () => {
  const before = readFileSync(join(mesh.dir, "client.json"), "utf8");
  await login(mesh.dir, { sub: "8", groups: ["staff"] });
  expect((await mesh.muster("whoami")).stdout).toMatch(/^name +8@127\.0\.0\.1$/m);
  await mesh.muster("logout");
  expect(readFileSync(join(mesh.dir, "client.json"), "utf8")).toBe(before);

  expect(await login(join(root, "out"), { sub: "9" })).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(/no claim "groups"/),
  });
  expect(await mesh.muster("login", "http://muster.invalid")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/https:/),
  });
});

test("while the provider is down, a sign-in says so and tokens work", async () => {
  provider.stop();
  expect(await postJson(mesh.webUrl, "/auth/device", {})).toMatchObject({
    status: 503,
    message: expect.stringContaining(provider.issuer),
  });
  expect(await mesh.muster("whoami")).toMatchObject({ code: 0 });
});
