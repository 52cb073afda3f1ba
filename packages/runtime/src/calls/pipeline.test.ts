// These calls come from no transport at all, as those of any new listener would.
import { sleep } from "@muster/base";
import { MusterError } from "@muster/protocol";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { Auditor } from "./auditor.ts";
import { Authenticator } from "./authenticator.ts";
import { CallPipeline } from "./pipeline.ts";

function setUp() {
  const roles = new Map([
    ["admin", "ROLE_ADMIN"],
    ["viewer", "ROLE_VIEWER"],
  ]);
  const lookups: string[] = [];
  const authenticator = new Authenticator(async ({ token }) => {
    lookups.push(token);
    if (!roles.has(token)) throw new MusterError("UNAUTHENTICATED", "no such token");
    return { uid: token, name: token, role: roles.get(token) };
  }, 2);
  const log = pino({ enabled: false });
  const audit: object[] = [];
  const auditor = new Auditor(async (entries) => audit.push(...entries), log);
  const stop = new AbortController();
  auditor.run(stop.signal).catch(() => {});
  onTestFinished(() => stop.abort());
  const pipeline = new CallPipeline({ name: "publisher", authenticator, auditor, log });

  function call(method: string, token: string | undefined, handler: unknown, request = {}, address = "10.0.0.1:5") {
    const [api, rpc] = method.split("/");
    const headers = { authorization: token && `Bearer ${token}` };
    const state = { written: [], ended: [], leave: () => {} };
    const incoming = {
      ...{ api, rpc, address, request },
      header: (name: string) => headers[name],
      onCancel: (listener) => Object.assign(state, { leave: listener }),
      write: (response, onTaken) => state.written.push(response) && onTaken(),
      end: (result) => state.ended.push(result),
    };
    return Object.assign(state, { result: pipeline.serve(incoming, handler).then(() => state.ended[0]) });
  }
  return { call, roles, lookups, audit, authenticator, pipeline };
}

const answers = async () => ({ fine: true });
const codeOf = async ({ result }) => (await result).error?.code ?? "OK";

async function* streamsForEver(_request, { signal }) {
  yield "first";
  await sleep(600_000, signal);
}

test("gives the handler its caller and address, and the caller the response", async () => {
  const { result } = setUp().call("JobResultService/ListJobs", "viewer", async (_, call) => call);
  expect(await result).toMatchObject({
    response: { caller: { name: "viewer", role: "viewer" }, address: "10.0.0.1:5" },
  });
});

test("refuses by the row's access, before the handler runs, and logs each refusal", async () => {
  const { call, audit } = setUp();
  const handler = () => expect.unreachable();
  expect(await call("ContextService/RemoveGroup", undefined, handler, { name: "g" }).result).toMatchObject({
    error: { code: "UNAUTHENTICATED", reason: "no_credential" },
  });
  expect(await codeOf(call("ContextService/ListTokens", "viewer", handler))).toBe("PERMISSION_DENIED");
  expect(audit).toMatchObject([
    { action: "RemoveGroup", who: "anonymous", details: { name: "g" }, refusal: expect.any(String) },
    { action: "ListTokens", who: "token viewer", refusal: expect.any(String) },
  ]);
});

test.each(["DropEverything", "constructor"])("refuses %s, which has no row", async (rpc) => {
  expect(await codeOf(setUp().call(`JobResultService/${rpc}`, "admin", answers))).toBe("UNIMPLEMENTED");
});

test("logs a success only if the row asks the pipeline to", async () => {
  const { call, audit } = setUp();
  await call("ContextService/ListTokens", "admin", answers).result;
  await call("PublisherService/RetryJob", "admin", answers).result;
  await call("ContextService/RemoveGroup", "admin", answers, { name: "g" }).result;
  expect(audit).toEqual([
    { action: "RemoveGroup", who: "token admin", address: "10.0.0.1:5", members: [], details: { name: "g" } },
  ]);
});

test("throttles joins by address, and no other RPC", async () => {
  const { call } = setUp();
  const join = (address: string) => codeOf(call("ContextService/Join", undefined, answers, { id: "m" }, address));
  const codes = [
    await join("10.0.0.1:1"),
    await join("10.0.0.1:2"),
    await join("10.0.0.1:3"),
    await join("10.0.0.2:1"),
  ];
  expect(codes).toEqual(["OK", "OK", "RESOURCE_EXHAUSTED", "OK"]);
  expect(await codeOf(call("JobResultService/ListJobs", "viewer", answers))).toBe("OK");
});

test("stops looking up wrong tokens from one address, but not a token that it knows", async () => {
  const { call } = setUp();
  const list = (token: string) => codeOf(call("JobResultService/ListJobs", token, answers));
  await list("viewer");
  for (let i = 0; i < 30; i++) expect(await list(`guess-${i}`)).toBe("UNAUTHENTICATED");
  expect([await list("admin"), await list("viewer")]).toEqual(["RESOURCE_EXHAUSTED", "OK"]);
});

test("looks a token up once for calls that come together, and again after a revocation", async () => {
  const { call, roles, lookups } = setUp();
  const list = () => codeOf(call("JobResultService/ListJobs", "viewer", answers));
  await Promise.all([list(), list(), list()]);
  expect(lookups).toEqual(["viewer"]);
  await call("ContextService/RevokeToken", "admin", async () => roles.delete("viewer"), { name: "viewer" }).result;
  expect(await list()).toBe("UNAUTHENTICATED");
});

test("ends a stream once, when its token stops working", async () => {
  const { call, roles, authenticator } = setUp();
  const watch = call("JobResultService/WatchJob", "viewer", streamsForEver);
  await expect.poll(() => watch.written).toEqual(["first"]);
  roles.delete("viewer");
  await authenticator.recheck();
  await watch.result;
  expect(watch.ended).toMatchObject([{ error: { code: "UNAUTHENTICATED" } }]);
});

test("stops the handler when the caller leaves, and sends no status", async () => {
  const watch = setUp().call("JobResultService/WatchJob", "viewer", streamsForEver);
  await expect.poll(() => watch.written).toEqual(["first"]);
  watch.leave();
  expect(await watch.result).toBeUndefined();
});

test("lets a call finish while it drains", async () => {
  const { call, pipeline } = setUp();
  const slow = call("JobResultService/ListJobs", "viewer", () => sleep(50));
  await pipeline.drain(600_000);
  expect(await codeOf(slow)).toBe("OK");
});
