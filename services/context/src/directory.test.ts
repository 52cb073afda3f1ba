import { rmSync } from "node:fs";
import { RedisConnection } from "@muster/runtime";
import { pino } from "pino";
import { afterAll, beforeAll, expect, test } from "vitest";
import { scratchDir } from "../../../test/support/muster.ts";
import { until } from "../../../test/support/process.ts";
import { RedisServer } from "../../../test/support/redis-server.ts";
import { Directory } from "./directory.ts";
import { MemberStore } from "./member-store.ts";

const dir = scratchDir();
const { signal } = new AbortController();
/** More than two pages of changes, and of observations. */
const uids = Array.from({ length: 450 }, (_, i) => `m${i}`);
let server: RedisServer;
let redis: RedisConnection;
let store: MemberStore;
let sequence = 0;

beforeAll(async () => {
  server = await RedisServer.start(dir);
  redis = new RedisConnection({ url: server.url }, "context", pino({ level: "silent" }));
  store = new MemberStore(redis);
  await until("Redis to answer", () => store.standingOf("nobody"));
});
afterAll(async () => {
  await redis?.close();
  await server?.process.stop("SIGKILL");
  rmSync(dir, { recursive: true, force: true });
});

const report = (news: object) =>
  store.reportPresence(
    { leaseId: "one", sequence: sequence++, departures: [], arrivals: [], facts: [], peerAddress: "", ...news },
    1000,
  );

function arrival(uid: string, driftingFactsJson: string) {
  const agent = { instanceId: uid, origin: uid, version: "1", address: "here", features: [] };
  return { ...agent, uid, factsJson: '{"os":"Debian"}', driftingFactsJson };
}

const count = async (directory: Directory, target: string) => (await directory.select(target, signal)).members.length;

test("every replica has the latest drifting facts of a whole fleet, whenever it started", async () => {
  const early = new Directory(store);
  await store.setGroup("all", "*");
  await early.refresh();
  await Promise.all(uids.map((uid) => store.addContext({ id: uid, uid, labels: {} })));
  await report({ arrivals: uids.map((uid) => arrival(uid, '{"uptime":1}')) });
  expect(await count(early, "C@uptime==1 and G@os:Debian")).toBe(450);

  await report({ facts: uids.map((uid) => ({ uid, factsJson: "", driftingFactsJson: '{"uptime":2}' })) });
  for (const directory of [early, new Directory(store)]) {
    expect(await count(directory, "C@uptime==2 and G@os:Debian")).toBe(450);
  }

  // As an agent of the first release arrives.
  await report({ arrivals: [arrival("m0", "")] });
  expect(await count(early, "G@uptime:*")).toBe(449);
});
