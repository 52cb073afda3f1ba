import { once } from "node:events";
import { copyFileSync, readFileSync } from "node:fs";
import { connect as connectHttp2 } from "node:http2";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { initMesh } from "@muster/context";
import { limits } from "@muster/protocol";
import { expect, onTestFinished, test } from "vitest";
import { asAdmin } from "../support/callers.ts";
import { sharedMesh } from "../support/fixtures.ts";
import { bearer, post, postJson, rawRequest } from "../support/http.ts";
import { jsonLines, musterPath } from "../support/muster.ts";
import { freePort } from "../support/network.ts";
import { cleanEnv, Process, runToEnd, until } from "../support/process.ts";
import { program, uses } from "../support/programs.ts";

await uses("curl");

const mesh = sharedMesh({ agents: ["a"], web: true, serve: ["--web-host", "mesh.internal"] });
const admin = () => bearer(asAdmin(mesh()).token);

/** Another publisher of the mesh. */
function publisher(...args: string[]): Process {
  const started = mesh().spawn("serve", "publisher", "--listen", "127.0.0.1:0", ...mesh().peerArgs, ...args);
  onTestFinished(() => void started.stop("SIGKILL"));
  return started;
}

async function signIn(): Promise<{ cookie: string; attributes: string[] }> {
  const response = await post(mesh().webUrl, "/auth/sign-in", asAdmin(mesh()));
  const [cookie, ...attributes] = response.headers.getSetCookie()[0].split("; ");
  expect(await response.json()).toEqual({});
  return { cookie, attributes };
}

test("a sign-in puts a session, and never the token, in a cookie that no script or other site gets", async () => {
  const { cookie, attributes } = await signIn();
  expect(cookie).toMatch(/^muster-session-\d+=muster-session\.[\w-]{43}$/);
  expect(attributes.sort()).toEqual(["HttpOnly", "Path=/", "SameSite=Strict"]);
  const own = { cookie, origin: mesh().webUrl };
  expect(await postJson(mesh().webUrl, "WhoAmI", {}, own)).toMatchObject({
    session: { method: "SIGN_IN_METHOD_TOKEN" },
  });
  await post(mesh().webUrl, "/auth/sign-out", {}, own);
  expect(await postJson(mesh().webUrl, "WhoAmI", {}, own)).toMatchObject({ status: 401 });
});

test("a change is refused unless it comes from the console's own origin", async () => {
  const { cookie } = await signIn();
  const origins = [
    "https://elsewhere.example",
    "null",
    `http://127.0.0.1:${mesh().webPort + 1}`,
    `https://127.0.0.1:${mesh().webPort}`,
  ];
  const attempts = [
    { cookie },
    ...origins.flatMap((origin) => [
      { cookie, origin },
      { ...admin(), origin },
    ]),
  ];
  for (const headers of attempts) {
    for (const route of ["SetGroup", "/v1/run", "/auth/sign-in", "/auth/sign-out"]) {
      const answer = await postJson(mesh().webUrl, route, { name: "g", target: "*" }, headers);
      expect(answer, `${route} from ${headers.origin}`).toMatchObject({
        status: 403,
        message: expect.stringMatching(/only pages of/),
      });
    }
  }
  expect(await mesh().client.groups.list()).toEqual([]);
  const upgrade = { cookie, connection: "upgrade", upgrade: "websocket" };
  expect((await rawRequest(mesh().webUrl, { ...upgrade, origin: origins[0] })).status).toBe(403);
  const preflight = await fetch(`${mesh().webUrl}/v1/run`, { method: "OPTIONS", headers: { origin: origins[0] } });
  expect([preflight.status, preflight.headers.get("access-control-allow-origin")]).toEqual([403, null]);
});

test.each([
  ["rebound.example", "/", 403],
  ["rebound.example", "/healthz", 403],
  ["127.0.0.1.rebound.example", "/openapi.json", 403],
  ["localhost@rebound.example", "/", 400],
  ["192.0.2.7", "/", 403],
  ["192.0.2.7:7440", "/healthz", 200],
  ["LOCALHOST:9", "/", 200],
  ["[::1]", "/", 200],
  ["mesh.internal:7440", "/openapi.json", 200],
])("the Host %s gets for %s the status %i", async (host, path, status) => {
  await until("health", async () => (await fetch(`${mesh().webUrl}/healthz`)).ok);
  expect((await rawRequest(mesh().webUrl + path, { host })).status).toBe(status);
});

test("the page may load only its own files, and has no inline script", async () => {
  const response = await fetch(`${mesh().webUrl}/jobs/any/view`);
  const [policy, page] = [response.headers.get("content-security-policy") ?? "", await response.text()];
  expect(policy.split("; ")).toEqual(
    expect.arrayContaining(["default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"]),
  );
  expect(policy).not.toMatch(/unsafe|\*|https?:/);
  expect(page.match(/<script.*?<\/script>/gs)).toEqual([
    expect.stringMatching(/src="\/assets\/[\w-]+\.js"><\/script>$/),
  ]);
  for (const [, path] of page.matchAll(/(?:src|href)="(.*?)"/g))
    expect((await fetch(mesh().webUrl + path)).status).toBe(200);
  expect((await rawRequest(`${mesh().webUrl}/assets/..%2f..%2fmuster.js`, {})).status).toBe(404);
});

/** Sends a request's head and `body`, and returns the status line of the answer. */
async function statusAfter(path: string, headers: string[], body = ""): Promise<string> {
  const socket = connect(mesh().webPort, "127.0.0.1").on("error", () => {});
  socket.write(
    [`POST ${path} HTTP/1.1`, "host: localhost", "content-type: application/json", ...headers, "", body].join("\r\n"),
  );
  const [answer] = await once(socket, "data");
  socket.destroy();
  return String(answer).split("\r\n")[0];
}

test("a body past the limit is refused before it is sent, and a stranger's is not read at all", async () => {
  const token = `authorization: ${admin().authorization}`;
  for (const path of ["/v1/run", "/muster.v1.PublisherService/Publish"]) {
    expect(await statusAfter(path, [token, `content-length: ${limits.requestBytes + 1}`])).toMatch(/ 413 /);
    expect(await statusAfter(path, ["content-length: 1000000"])).toMatch(/ 401 /);
    expect(await statusAfter(path, ["transfer-encoding: chunked"])).toMatch(/ 401 /);
    const chunk = `${(limits.requestBytes + 1).toString(16)}\r\n${" ".repeat(limits.requestBytes + 1)}\r\n`;
    expect(await statusAfter(path, [token, "transfer-encoding: chunked"], chunk)).toMatch(/ (413|429) /);
  }
  expect(await statusAfter("/auth/sign-in", ["content-length: 100000"])).toMatch(/ 413 /);
  const large = { target: "a", function: "test.echo", args: ["x".repeat(500_000)] };
  expect((await postJson(mesh().webUrl, "/v1/run", large, admin())).value).toHaveLength(500_000);
});

test.each([
  [["--web-listen", "0.0.0.0:0"], /not loopback, so it needs --web-cert and --web-key, or --web-plain-http/],
  [["--web-listen", "127.0.0.1:0", "--web-cert", "LICENSE"], /both --web-cert and --web-key/],
  [
    ["--web-listen", "127.0.0.1:0", "--web-cert", "LICENSE", "--web-key", "LICENSE"],
    /must be a certificate and its key/,
  ],
  [["--web-listen", "127.0.0.1:0", "--web-url", "https://example.com/muster"], /with no path/],
  [["--web-listen", "127.0.0.1:0", "--web-trusted-proxy", "10.0.0.0/33"], /an address or a subnet/],
  [["--web-url", "https://example.com"], /need --web-listen/],
])("serve refuses %j", async (args, message) => {
  expect(await publisher(...args).finished).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
});

test.each([
  [["mesh.example.com", "192.0.2.7"], "mesh.example.com"],
  [["192.0.2.7", "mesh.example.com"], "192.0.2.7"],
  [["2001:db8::7"], "[2001:db8::7]"],
])("with the publisher's own certificate for %j, the console is at %s", async (hosts, expected) => {
  const dir = join(mesh().root, `for-${hosts[0]}`);
  await initMesh({ dir, address: { host: "localhost", port: 1 }, hosts });
  const port = await freePort();
  const tls = ["--web-cert", join(dir, "publisher/cert.pem"), "--web-key", join(dir, "publisher/key.pem")];
  // The certificate is not for this address, just as it is not for 0.0.0.0.
  const started = publisher("--web-listen", `127.0.0.2:${port}`, ...tls);
  await started.prints(/"listening"/);
  expect(jsonLines(started.stderr).find(({ web }) => web).web).toBe(`https://${expected}:${port}`);
});

test("behind a proxy, links, cookies and origins are those of --web-url", async () => {
  const port = await freePort();
  await publisher("--web-listen", `127.0.0.1:${port}`, "--web-url", "https://muster.example.com").prints(/"listening"/);
  const url = `http://127.0.0.1:${port}`;
  const link = await until("a link", async () => (await postJson(url, "CreateLink", {}, admin())).url);
  expect(link).toMatch(/^https:\/\/muster\.example\.com\/#link=muster-link\./);
  const response = await post(
    url,
    "/auth/sign-in",
    { link: link.split("=")[1] },
    { origin: "https://muster.example.com" },
  );
  expect(response.headers.getSetCookie()).toEqual([expect.stringMatching(/^__Host-muster-session=.*; Secure/)]);
  const downgraded = { host: "muster.example.com", origin: "http://muster.example.com" };
  expect((await rawRequest(`${url}/auth/sign-out`, downgraded, "POST")).status).toBe(403);
});

test("a trusted proxy says who is calling, so one caller's wrong links do not lock the others out", async () => {
  const port = await freePort();
  await publisher("--web-listen", `127.0.0.1:${port}`, "--web-trusted-proxy", "127.0.0.0/8").prints(/"listening"/);
  const via = (url: string, request: object, hops: string) =>
    postJson(url, "SignIn", request, { "x-forwarded-for": hops });
  const url = `http://127.0.0.1:${port}`;
  await until("the limit", async () => (await via(url, { link: "guess" }, "192.0.2.1")).status === 429);
  expect((await via(url, asAdmin(mesh()), "192.0.2.1, 192.0.2.2, 127.0.0.9")).session.address).toBe("192.0.2.2:0");
  expect((await via(mesh().webUrl, asAdmin(mesh()), "192.0.2.2")).session.address).toMatch(/^127\.0\.0\.1:/);
});

test("HTTPS uses the operator's certificate, serves both versions of HTTP, and takes up a renewal", async () => {
  const [first, second, files] = ["first", "second", "."].map((name) => join(mesh().root, name));
  const install = (from: string) =>
    ["cert.pem", "key.pem"].map((name) => copyFileSync(join(from, "publisher", name), join(files, name)));
  for (const dir of [first, second])
    await initMesh({ dir, address: { host: "localhost", port: 1 }, hosts: ["localhost"] });
  install(first);
  const port = await freePort();
  const tls = ["--web-cert", join(files, "cert.pem"), "--web-key", join(files, "key.pem")];
  await publisher("--web-listen", `127.0.0.1:${port}`, ...tls).prints(/"web":"https:/);

  const run = async (ca: string, version: string) => {
    const args = [
      "-sN",
      "--noproxy",
      "*",
      version,
      "--cacert",
      join(ca, "ca.pem"),
      "-H",
      `authorization: ${admin().authorization}`,
    ];
    const body = ["--json", '{"target": "*", "function": "test.ping"}', `https://localhost:${port}/v1/run`];
    return jsonLines((await runToEnd(await program("curl"), [...args, ...body])).stdout)[0]?.value;
  };
  for (const version of ["--http1.1", "--http2"]) await until(version, () => run(first, version));

  const session = connectHttp2(`https://127.0.0.1:${port}`, {
    ca: readFileSync(join(first, "ca.pem")),
    servername: "localhost",
  });
  onTestFinished(() => session.destroy());
  const send = (path: string, more = {}) =>
    session
      .request({ ":method": "POST", ":path": path, "content-type": "application/json", ...admin(), ...more })
      .end("{}");
  expect(JSON.parse(await text(send("/muster.v1.ContextService/WhoAmI")))).toMatchObject({ token: { name: "admin" } });
  expect(JSON.parse(await text(send("/v1/run", { ":authority": "rebound.example" })))).toMatchObject({
    code: "permission_denied",
  });
  const watch = send("/muster.v1.ContextService/WatchMemberChanges");
  expect(JSON.parse(String((await once(watch, "data"))[0]))).toMatchObject({ caughtUp: true });
  watch.close();

  const token = await mesh().client.tokens.createApi({ name: "brief", role: "viewer" });
  const revoked = send("/muster.v1.ContextService/WatchMemberChanges", bearer(token));
  await once(revoked, "response");
  const reset = once(revoked.resume(), "error");
  await mesh().client.tokens.revoke("brief");
  expect(await reset).toMatchObject([{ code: "ERR_HTTP2_STREAM_ERROR" }]);
  const head = session.request({ ":method": "HEAD", ":path": "/v1/output?job=a&member=a", ...admin() });
  expect((await once(head, "response"))[0][":status"]).toBe(405);

  expect(await run(second, "--http2")).toBeUndefined();
  install(second);
  await until("the new certificate", () => run(second, "--http2"));
  expect(mesh().logs).not.toContain("Warning");
});

test("neither `muster run` nor an agent loads the gateway or the console", async () => {
  const hook = `export async function load(url, context, next) { console.error("loaded " + url); return next(url, context); }`;
  // The everyday commands are not imported, but compiled as scripts.
  const register = `
    import { register } from "node:module";
    import vm from "node:vm";
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    vm.Script = class extends vm.Script {
      constructor(source, options) {
        console.error("loaded file://" + options.filename);
        super(source, options);
      }
    };`;
  const traced = (...args: string[]) =>
    mesh().track(
      new Process(
        process.execPath,
        ["--import", `data:text/javascript,${encodeURIComponent(register)}`, musterPath, ...args],
        { env: cleanEnv() },
      ),
    );
  const agent = traced("agent", "--dir", mesh().agentDir("traced"), "--id", "traced", "--join", mesh().joinToken);
  await agent.prints(/"msg":"connected"/);
  const run = await traced("--dir", mesh().dir, "run", "traced", "test.ping").finished;

  const marksIn = (stderr: string): string[] => {
    const code = [...stderr.matchAll(/^loaded (file:.*)$/gm)].map(([, url]) => readFileSync(new URL(url), "utf8"));
    return ["test.ping", "content-security-policy", "connect-protocol-version", "code_challenge", "mantine"].filter(
      (mark) => code.some((source) => source.toLowerCase().includes(mark)),
    );
  };
  expect([marksIn(run.stderr), marksIn((await agent.stop("SIGINT")).stderr)]).toEqual([["test.ping"], ["test.ping"]]);
  const serving = traced(
    "--dir",
    mesh().dir,
    "serve",
    "publisher",
    "--listen",
    "127.0.0.1:0",
    "--web-listen",
    "0.0.0.0:0",
    ...mesh().peerArgs,
  );
  expect(marksIn((await serving.finished).stderr)).toEqual(
    expect.arrayContaining(["content-security-policy", "code_challenge"]),
  );
});
