import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { create, createFileRegistry, fromBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema, FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { Code, createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-node";
import { limits, pathOfRpc } from "@muster/protocol";
import descriptors from "@muster/protocol/descriptors" with { type: "json" };
import { expect, test } from "vitest";
import { asAdmin } from "../support/callers.ts";
import { Marker, sh, sharedMesh } from "../support/fixtures.ts";
import { bearer, post, postJson, readLines } from "../support/http.ts";
import { jsonLines } from "../support/muster.ts";
import { runToEnd, until } from "../support/process.ts";
import { program, uses } from "../support/programs.ts";

await uses("curl");

const mesh = sharedMesh({ agents: ["a", "b"], web: true, split: true });
const admin = () => bearer(asAdmin(mesh()).token);
const call = (rpc: string, body: unknown, headers = admin()) => postJson(mesh().webUrl, rpc, body, headers);
const open = async (rpc: string, body: unknown, headers = admin()) =>
  readLines(await post(mesh().webUrl, rpc, body, headers));

test("curl gets from /v1/run the very lines that --json prints", async () => {
  const script = String.raw`echo "$MUSTER_MEMBER_ID"; printf '\377\033' >&2; printf '\302\233'; [ "$MUSTER_MEMBER_ID" = a ]`;
  const body = JSON.stringify({ target: "*", function: "cmd.run", args: [script], requestId: "by-curl" });
  const args = ["-sN", "--noproxy", "*", "-H", `authorization: ${admin().authorization}`, "--json", body];
  const byCurl = await runToEnd(await program("curl"), [...args, `${mesh().webUrl}/v1/run`]);
  const byCommand = await mesh().muster("sh", "*", script, "--json", "--request-id", "by-curl");
  expect(byCurl).toMatchObject({ code: 0, stdout: byCommand.stdout });
  expect(
    jsonLines(byCurl.stdout)
      .map(({ status }) => status)
      .sort(),
  ).toEqual(["failed", "succeeded"]);
});

test("/v1/run names the job at once, and sends each result as it comes", async () => {
  const gate = new Marker(mesh());
  const request = { target: "*", function: "cmd.run", args: [`[ $MUSTER_MEMBER_ID = a ] || { ${gate.wait}; }`] };
  const response = await post(mesh().webUrl, "/v1/run", request, admin());
  const { lines, ended } = readLines(response);
  await until("the first result", () => lines.length > 0);
  expect(lines).toMatchObject([{ agent: "a", job: response.headers.get("muster-job-id") }]);
  gate.open();
  expect(await ended).toBe("whole");
  expect(lines.map(({ agent }) => agent)).toEqual(["a", "b"]);
});

test("a unary RPC takes and gives plain JSON", async () => {
  expect(await call("ListMembers", { target: "*", facts: ["kernel"], skip: 1 })).toMatchObject({
    status: 200,
    members: [{ id: "b", online: true, facts: { kernel: "Linux" }, joinedAt: expect.stringMatching(/^\d{4}-.*Z$/) }],
    total: 2,
    online: 2,
  });
  expect(await call("WhoAmI", "\ufeff{}\r\n")).toMatchObject({ status: 200, token: { name: "admin" } });
});

test("a Connect client makes unary and streaming calls, in both encodings", async () => {
  const file = descriptors.map((text) => fromBinary(FileDescriptorProtoSchema, Buffer.from(text, "base64")));
  const service = createFileRegistry(create(FileDescriptorSetSchema, { file })).getService(
    "muster.v1.PublisherService",
  );
  for (const useBinaryFormat of [false, true]) {
    const client = createClient(
      service,
      createConnectTransport({ baseUrl: mesh().webUrl, httpVersion: "1.1", useBinaryFormat }),
    );
    const results: string[] = [];
    for await (const { events } of client.run({ target: "*", function: "test.ping" }, { headers: admin() })) {
      results.push(...events.filter(({ event }) => event.case === "result").map(({ agent }) => agent));
    }
    expect(results.sort()).toEqual(["a", "b"]);
    await expect(client.publish({ target: "none", function: "test.ping" }, { headers: admin() })).rejects.toMatchObject(
      {
        code: Code.NotFound,
      },
    );
  }
});

const ping = { target: "*", function: "test.ping" };

test.each([
  ["Publish", { ...ping, target: "a and" }, 400, "invalid_argument", /target/],
  ["Publish", { ...ping, dryrun: true }, 400, "invalid_argument", /dryrun/],
  ["Publish", "{", 400, "invalid_argument", /JSON/],
  ["Publish", `{"kwargs": ${'{"a":'.repeat(2000)}1${"}".repeat(2000)}}`, 400, "invalid_argument", /./],
  ["/v1/run", { ...ping, timeOut: "1s" }, 400, "invalid_argument", /timeOut/],
  ["/v1/run", "[]", 400, "invalid_argument", /must be a JSON object/],
  ["/v1/run", { ...ping, target: "none" }, 404, "not_found", /matches no member/],
  ["WatchJob", { jobId: "abc" }, 404, "not_found", /no job abc/],
  ["CreateApiToken", { name: "admin", role: "ROLE_VIEWER" }, 409, "already_exists", /already a token/],
  ["Upload", {}, 501, "unimplemented", /needs gRPC/],
  ["Authenticate", {}, 404, "unimplemented", /openapi\.json/],
  ["/healthz", {}, 405, "unimplemented", /takes GET/],
])("%s answers %#th bad request with a status and a sentence", async (rpc, body, status, code, message) => {
  expect(await call(rpc, body)).toMatchObject({ status, code, message: expect.stringMatching(message) });
});

test("a refusal has its status, its reason as JSON, and an entry in the audit log", async () => {
  const viewer = bearer(await mesh().client.tokens.createApi({ name: "looks", role: "viewer" }));
  expect(await call("/v1/run", ping, {})).toMatchObject({
    status: 401,
    details: [{ debug: { reason: "NO_CREDENTIAL" } }],
  });
  expect(await call("ListMembers", {}, bearer("wrong"))).toMatchObject({ status: 401, code: "unauthenticated" });
  expect(await call("/v1/run", ping, viewer)).toMatchObject({
    status: 403,
    message: expect.stringMatching(/operator role/),
  });
  expect((await call("ReadAudit", { who: "looks" })).entries).toMatchObject([
    { action: "Run", address: expect.stringMatching(/^127\.0\.0\.1:\d+$/), refusal: expect.stringMatching(/operator/) },
  ]);
});

test.each(["/v1/run", "ListMembers", "WatchJob"])("%s says what to send in place of a form", async (rpc) => {
  const headers = { ...admin(), "content-type": "application/x-www-form-urlencoded" };
  expect(await call(rpc, ping, headers)).toMatchObject({ status: 415, message: expect.stringMatching(/curl --json/) });
});

test("/v1/output gives one member's exact bytes, as a download", async () => {
  const job = sh(
    mesh(),
    "*",
    String.raw`printf '%s\377\r\n' $MUSTER_MEMBER_ID; cat ${process.cwd()}/package-lock.json; echo oops >&2`,
  );
  await job.results();
  const get = (query: string) =>
    job.id.then((id) => fetch(`${mesh().webUrl}/v1/output?job=${id}&${query}`, { headers: admin() }));
  const stdout = await get("member=b");
  expect(stdout.headers.get("content-disposition")).toMatch(/^attachment; filename="b-[0-9a-f]{8}-stdout.txt"$/);
  const expected = Buffer.concat([Buffer.from("b\xff\r\n", "latin1"), readFileSync("package-lock.json")]);
  expect(expected.equals(Buffer.from(await stdout.arrayBuffer()))).toBe(true);
  expect(await (await get("member=b&stream=stderr")).text()).toBe("oops\n");
  expect((await get('member=b"%0d%0aset-cookie:x')).status).toBe(400);
});

test("a stream ends with an error, and is cut short, when its token is revoked", async () => {
  const token = await mesh().client.tokens.createApi({ name: "brief", role: "viewer" });
  const { lines, ended } = await open("WatchJobChanges", {}, bearer(token));
  await mesh().client.tokens.revoke("brief");
  expect(await ended).toBe("cut short");
  expect(lines.at(-1)).toMatchObject({ error: { code: "unauthenticated" } });
});

test("one token's open streams are bounded, and a closed one makes room", async () => {
  const many = bearer(await mesh().client.tokens.createApi({ name: "many", role: "viewer" }));
  const watch = (headers = many) => post(mesh().webUrl, "WatchJobChanges", {}, headers);
  const streams = await Promise.all(Array.from({ length: limits.webStreamsPerCaller }, () => watch()));
  expect(new Set(streams.map(({ status }) => status))).toEqual(new Set([200]));
  expect(await call("WatchJobChanges", {}, many)).toMatchObject({
    status: 429,
    message: expect.stringMatching(/100 streams/),
  });
  expect([(await watch(admin())).status, (await call("WhoAmI", {}, many)).status]).toEqual([200, 200]);
  await streams[0].body?.cancel();
  await until("room for a stream", async () => (await watch()).status === 200);
});

test("streams that wait behind another on one connection are ended with that connection", async () => {
  const piped = bearer(await mesh().client.tokens.createApi({ name: "piped", role: "viewer" }));
  const head = [
    "host: localhost",
    "content-type: application/json",
    "content-length: 2",
    `authorization: ${piped.authorization}`,
  ];
  const request = [`POST ${pathOfRpc("WatchJobChanges")} HTTP/1.1`, ...head, "", "{}"].join("\r\n");
  const socket = connect(mesh().webPort, "127.0.0.1")
    .on("error", () => {})
    .resume();
  socket.write(request.repeat(limits.webStreamsPerCaller));
  // A response that nothing refers to is closed by the garbage collector, and that would make room too.
  const kept: Response[] = [];
  const watch = async () => kept[kept.push(await post(mesh().webUrl, "WatchJobChanges", {}, piped)) - 1].status;
  await until("the limit", async () => (await watch()) === 429);
  socket.destroy();
  for (let opened = 0; opened < 10; opened++) await until("room for a stream", async () => (await watch()) === 200);
});

test("/healthz needs no token and follows the services, and a stopping publisher ends its watchers", async () => {
  const health = async () => (await fetch(`${mesh().webUrl}/healthz`)).status;
  await until("health", async () => (await health()) === 200);
  await mesh().services.get("file")?.stop();
  await until("the loss to show", async () => (await health()) === 503);
  const { parts, certificateExpiresAt, caExpiresAt } = await mesh().client.health();
  expect(parts).toMatchObject({ file: "unknown", "job-result/redis": "serving" });
  expect(Date.parse(certificateExpiresAt)).toBeGreaterThan(Date.now());
  expect(Date.parse(caExpiresAt)).toBeGreaterThan(Date.parse(certificateExpiresAt));
  expect((await call("GetHealth", {})).parts).toMatchObject({ file: "UNKNOWN", "job-result/redis": "SERVING" });
  expect(await call("ListModules", {})).toMatchObject({ status: 503, code: "unavailable" });

  const { lines, ended } = await open("WatchMemberChanges", {});
  expect(await mesh().services.get("publisher")?.stop()).toMatchObject({ code: 0 });
  expect(await ended).toBe("cut short");
  expect(lines.at(-1)).toMatchObject({ error: { code: "unavailable" } });
});
