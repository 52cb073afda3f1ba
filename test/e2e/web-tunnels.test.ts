import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { json, text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { type ClientOptions, WebSocket } from "ws";
import { asAdmin } from "../support/callers.ts";
import { sharedMesh } from "../support/fixtures.ts";
import { bearer, post, postJson, rawRequest } from "../support/http.ts";
import { freePort } from "../support/network.ts";
import { until } from "../support/process.ts";

const mesh = sharedMesh({ agents: ["a"], web: true });
const admin = () => bearer(asAdmin(mesh()).token);
const tokenOf = async (name: string, role: "viewer" | "operator") =>
  bearer(await mesh().client.tokens.createApi({ name, role }));
const startOf = (...argv: string[]) => ({ start: { member: "a", process: { argv } } });
const dataOf = (data: string | Buffer) => ({ frame: { data: Buffer.from(data).toString("base64") } });

function dial(options: ClientOptions, url = mesh().webUrl): WebSocket {
  const socket = new WebSocket(`${url.replace("http", "ws")}/v1/tunnel`, options).on("error", () => {});
  onTestFinished(() => socket.terminate());
  return socket;
}

/** An open WebSocket, and all that has come through it. */
async function open(options: ClientOptions = { headers: admin() }, url?: string) {
  // biome-ignore lint/suspicious/noExplicitAny: tests look into whatever was sent
  const messages: any[] = [];
  const socket = dial(options, url).on("message", (data) => messages.push(JSON.parse(String(data))));
  const closed = new Promise<number>((resolve) => socket.once("close", resolve));
  await once(socket, "open");
  return {
    socket,
    messages,
    closed,
    send(...requests: object[]) {
      for (const request of requests) socket.send(JSON.stringify(request));
    },
    opened: () => until("the tunnel to open", () => messages.find(({ opened }) => opened)?.opened),
    output: () => Buffer.concat(messages.map(({ frame }) => Buffer.from(frame?.data ?? "", "base64"))).toString(),
    last: () => messages.findLast((message) => Object.keys(message).length > 0),
  };
}

async function refusalOf(headers: Record<string, string>): Promise<object> {
  const [, response] = await once(dial({ headers }), "unexpected-response");
  return { status: response.statusCode, ...((await json(response)) as object) };
}

const stateOf = async (tunnelId: string) =>
  (await postJson(mesh().webUrl, "GetTunnel", { tunnelId }, admin())).tunnel?.state;

test("a WebSocket carries a command's input, output and exit code, and the call is audited", async () => {
  const call = await open({ headers: await tokenOf("by-socket", "operator") });
  call.send(startOf("sh", "-c", "wc -c; exit 3"), dataOf("hello\n"), { frame: { eof: true } });
  expect(await call.closed).toBe(1000);
  expect(call.output().trim()).toBe("6");
  expect(call.last().frame.end).toMatchObject({ reason: "TUNNEL_END_REASON_FINISHED", exitCode: 3 });
  const { entries } = await postJson(mesh().webUrl, "ReadAudit", { who: "by-socket", action: "OpenTunnel" }, admin());
  expect(entries).toMatchObject([{ address: expect.stringMatching(/^127\.0\.0\.1:\d+$/), members: ["a"] }]);
});

test("a stranger, a viewer and another site's page get a status, and no socket", async () => {
  expect(await refusalOf({})).toMatchObject({ status: 401, code: "unauthenticated" });
  expect(await refusalOf(bearer("wrong"))).toMatchObject({ status: 401 });
  expect(await refusalOf(await tokenOf("looks", "viewer"))).toMatchObject({ status: 403, code: "permission_denied" });
  expect((await postJson(mesh().webUrl, "ReadAudit", { who: "looks" }, admin())).entries).toMatchObject([
    { action: "OpenTunnel", refusal: expect.stringMatching(/operator/) },
  ]);

  const [cookie] = (await post(mesh().webUrl, "/auth/sign-in", asAdmin(mesh()))).headers.getSetCookie()[0].split(";");
  for (const headers of [{ cookie }, { cookie, origin: "https://elsewhere.example" }])
    expect(await refusalOf(headers)).toMatchObject({ status: 403, message: expect.stringMatching(/only pages of/) });
  expect(await refusalOf({ ...admin(), host: "rebound.example" })).toMatchObject({ status: 403 });
  const own = await open({ headers: { cookie, origin: mesh().webUrl } });
  own.send(startOf("echo", "by cookie"));
  await own.closed;
  expect(own.output()).toBe("by cookie\n");
});

test("a request that is no WebSocket is told what the route needs", async () => {
  const url = `${mesh().webUrl}/v1/tunnel`;
  expect(await rawRequest(url, admin())).toMatchObject({ status: 426, body: expect.stringMatching(/proxy/) });
  const keyless = await rawRequest(url, { ...admin(), connection: "upgrade", upgrade: "websocket" });
  expect([keyless.status, JSON.parse(keyless.body).code]).toEqual([400, "invalid_argument"]);
});

test.each([
  ["text that is not JSON", "{", "invalid_argument"],
  ["a list", "[]", "invalid_argument"],
  ["an unknown field", '{"begin": {}}', "invalid_argument"],
  ["a binary message", Buffer.from("{}"), "invalid_argument"],
  ["an unknown member", '{"start": {"member": "nobody", "process": {}}}', "not_found"],
])("%s ends the call with an error as its last message", async (_name, message, code) => {
  const call = await open();
  call.socket.send(message);
  await call.closed;
  expect(call.last()).toMatchObject({ error: { code, message: expect.any(String) } });
});

test.each([
  ["a malformed message", (socket: WebSocket) => socket.send("{"), 1000],
  ["a message past the limit", (socket: WebSocket) => socket.send(" ".repeat(1024 * 1024 + 1)), 1009],
  ["a connection that is cut", (socket: WebSocket) => socket.terminate(), 1006],
])("%s closes an open tunnel", async (_name, act, code) => {
  const call = await open();
  call.send(startOf("cat"));
  const { tunnelId } = await call.opened();
  act(call.socket);
  expect(await call.closed).toBe(code);
  await until("the tunnel to close", async () => (await stateOf(tunnelId)) === "TUNNEL_STATE_CLOSED");
});

test("revoking the token closes its socket", async () => {
  const call = await open({ headers: await tokenOf("brief", "operator") });
  call.send(startOf("cat"));
  await call.opened();
  await mesh().client.tokens.revoke("brief");
  await call.closed;
  const { error, frame } = call.last();
  expect(error?.code ?? frame.end.reason).toMatch(/^(unauthenticated|TUNNEL_END_REASON_REVOKED)$/);
});

test("a slow reader slows the writer in both directions, and loses nothing", async () => {
  const [piece, pieces] = [JSON.stringify(dataOf(Buffer.alloc(256 * 1024, "x"))), 160];
  const call = await open();
  call.send(startOf("cat"));
  await call.opened();
  call.socket.pause();
  let sent = 0;
  const sending = (async () => {
    for (; sent < pieces; sent++) await new Promise((resolve) => call.socket.send(piece, resolve));
    call.send({ frame: { eof: true } });
  })();
  const seen: number[] = [];
  await until("the writer to stand still", () => seen.push(sent) > 10 && seen.at(-10) === sent);
  expect(sent).toBeLessThan(pieces);
  call.socket.resume();
  await Promise.all([sending, call.closed]);
  expect(call.output().length).toBe(pieces * 256 * 1024);
});

test("an ordinary request that offers h2c is answered as if it did not, with its body read", async () => {
  const h2c = { connection: "Upgrade, HTTP2-Settings", upgrade: "h2c", "http2-settings": "AAMAAABk" };
  expect((await rawRequest(`${mesh().webUrl}/openapi.json`, h2c)).body).toContain('"/v1/tunnel"');
  const headers = { ...h2c, ...admin(), "content-type": "application/json" };
  const body = JSON.stringify({ target: "a", function: "test.echo", args: ["x".repeat(200_000)] });
  const [response] = await once(request(`${mesh().webUrl}/v1/run`, { method: "POST", headers }).end(body), "response");
  expect(JSON.parse(await text(response)).value).toHaveLength(200_000);
});

test("a handshake behind an unfinished response closes that connection and no more", async () => {
  const head = (line: string, ...more: string[]) =>
    [`${line} HTTP/1.1`, "host: localhost", `authorization: ${admin().authorization}`, ...more, "", ""].join("\r\n");
  const socket = connect(mesh().webPort, "127.0.0.1").on("error", () => {});
  socket.write(
    head("GET /v1/output?job=a&member=a") + head("GET /v1/tunnel", "connection: upgrade", "upgrade: websocket"),
  );
  await new Promise((resolve) => socket.resume().once("close", resolve));
  expect((await postJson(mesh().webUrl, "WhoAmI", {}, admin())).status).toBe(200);
});

test("it works over TLS, and a publisher that stops says so before it closes the socket", async () => {
  const port = await freePort();
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(mesh().dir, "publisher", name));
  const web = ["--web-listen", `127.0.0.1:${port}`, "--web-cert", cert, "--web-key", key];
  const publisher = mesh().spawn("serve", "publisher", "--listen", "127.0.0.1:0", ...mesh().peerArgs, ...web);
  await publisher.prints(/"web":"https:/);
  const options = { headers: admin(), ca: readFileSync(join(mesh().dir, "ca.pem")) };
  const call = await until("the publisher to take calls", () => open(options, `https://127.0.0.1:${port}`));
  call.send(startOf("cat"), dataOf("over TLS"));
  await until("the echo", () => call.output() === "over TLS");
  expect((await publisher.stop("SIGTERM")).code).toBe(0);
  expect(await call.closed).toBe(1000);
  expect(call.last()).toMatchObject({ error: { code: "unavailable" } });
});
