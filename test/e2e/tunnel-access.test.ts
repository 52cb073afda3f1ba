import { existsSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import type { Mesh } from "@muster/client";
import { beforeAll, expect, test } from "vitest";
import { clientAs } from "../support/automation.ts";
import { asAdmin, asAgent, dial } from "../support/callers.ts";
import { sharedMesh } from "../support/fixtures.ts";
import { until } from "../support/process.ts";
import { recordingOf, serveTcp, startFamily, terminal, untilGone } from "../support/tunnels.ts";

const mesh = sharedMesh({
  agents: ["web"],
  serve: ["--tunnels-per-token", "3", "--tunnels-per-agent", "4", "--recording-retention", "1h"],
});
beforeAll(() => mesh().startAgent("locked", "--allow", "tunnel.port", "--allow-forward", "*.invalid:5432"));

const audit = (options) => Readable.from(mesh().client.audit(options)).toArray();

/** For each kind of tunnel: "opens", or the code of the refusal. */
async function tryEach({ tunnels }: Mesh, member: string, options = {}): Promise<string[]> {
  const port = await serveTcp((socket) => socket.resume().end());
  const kinds = [
    () => tunnels.exec(member, ["true"], { terminal, ...options }),
    () => tunnels.exec(member, ["true"], options),
    () => tunnels.connect(member, port, { user: options.user }),
  ];
  const outcomes = [];
  for (const open of kinds) {
    outcomes.push(
      await open().then(
        (tunnel) => tunnel.end().ended.then(() => "opens"),
        ({ code }) => code,
      ),
    );
  }
  return outcomes;
}

const denied = "PERMISSION_DENIED";

test.each([
  ["a viewer", { role: "viewer" }, [denied, denied, denied]],
  ["a runbook token", { scope: { runbooks: ["*"] } }, [denied, denied, denied]],
  ["a token for jobs", { scope: { functions: ["cmd.*"] } }, [denied, denied, denied]],
  ["a token for another member", { scope: { target: "locked" } }, [denied, denied, denied]],
  ["a token for shells", { scope: { functions: ["tunnel.shell"] } }, ["opens", denied, denied]],
  ["a token for commands", { scope: { functions: ["tunnel.command"] } }, [denied, "opens", denied]],
  ["a token for ports", { scope: { functions: ["tunnel.port"], target: "web" } }, [denied, denied, "opens"]],
])("%s gets only what it should", async (name, options, expected) => {
  const client = await clientAs(mesh(), { name: name.replaceAll(" ", "-"), role: "operator", ...options });
  expect(await tryEach(client, "web")).toEqual(expected);
});

test("a scope governs the user and the variables too, and the audit log says what was refused", async () => {
  const client = await clientAs(mesh(), { name: "narrow", role: "operator", scope: { functions: ["tunnel.*"] } });
  expect(await tryEach(client, "web", { user: "nobody" })).toEqual([denied, denied, denied]);
  expect(await tryEach(client, "web", { env: { LD_PRELOAD: "secret" } })).toEqual([denied, denied, "opens"]);
  const [last] = await audit({ who: "narrow", refused: true });
  expect(last).toMatchObject({
    action: "OpenTunnel",
    members: ["web"],
    refusal: expect.stringContaining("LD_PRELOAD"),
  });
  expect(last.details).toEqual({ function: "tunnel.command", destination: "true", env: "LD_PRELOAD" });
});

test("an agent's own settings govern each kind, and which hosts a port may be on", async () => {
  const { tunnels } = mesh().client;
  expect(await tryEach(mesh().client, "locked")).toEqual([denied, denied, "opens"]);
  for (const [member, port] of [
    ["web", 5432],
    ["locked", 22],
  ]) {
    await expect(tunnels.connect(member, port, { host: "db.invalid" })).rejects.toMatchObject({
      code: denied,
      message: expect.stringContaining("--allow-forward"),
    });
  }
  const [closing] = await audit({ member: "locked", action: "CloseTunnel" });
  expect(closing.details).toMatchObject({ ended: "not_allowed", destination: "db.invalid:22" });
});

test("the audit log has the opening and the closing: who, where, how long and how many bytes", async () => {
  const client = await clientAs(mesh(), { name: "ann", role: "operator" });
  const tunnel = await client.tunnels.exec("web", ["sh", "-c", "cat; echo 12 >&2; exit 1"], { env: { KEY: "secret" } });
  await Promise.all([text(tunnel.end("hello")), tunnel.ended]);
  const common = { tunnel: tunnel.id, function: "tunnel.command", destination: "sh -c 'cat; echo 12 >&2; exit 1'" };
  const entry = { who: "token ann", members: ["web"], address: expect.stringMatching(/^127\.0\.0\.1:/) };
  const counts = { bytesIn: "5", bytesOut: "8", durationMs: expect.stringMatching(/^\d+$/) };
  const entries = await audit({ who: "ann" });
  expect(entries).toMatchObject([
    { ...entry, action: "CloseTunnel", details: { ...common, ...counts, ended: "finished", exitCode: "1" } },
    { ...entry, action: "OpenTunnel", details: { ...common, env: "KEY" } },
  ]);
  expect(JSON.stringify(entries)).not.toContain("secret");
});

test("revoking a token closes its tunnels, and stops their processes", async () => {
  const { tunnel, pids } = await startFamily(await clientAs(mesh(), { name: "stolen", role: "operator" }), "web");
  await mesh().client.tokens.revoke("stolen");
  expect(await tunnel.ended).toMatchObject({ reason: "revoked" });
  await untilGone(pids);
  await until(
    "the closing to be logged",
    async () => (await audit({ who: "stolen", action: "CloseTunnel" }))[0]?.details.ended === "revoked",
  );
});

test("a tunnel and its recording are its maker's and an administrator's, and nobody else's", async () => {
  const maker = await clientAs(mesh(), { name: "maker", role: "operator" });
  const others = [
    await clientAs(mesh(), { name: "other", role: "operator" }),
    await clientAs(mesh(), { name: "scoped-admin", role: "admin", scope: { target: "web" } }),
  ];
  const { tunnel, pids } = await startFamily(maker, "web", { terminal });
  for (const client of [maker, mesh().client]) {
    expect((await client.tunnels.list()).tunnels).toMatchObject([
      { id: tunnel.id, who: "token maker", member: "web", function: "tunnel.shell", state: "open" },
    ]);
  }
  for (const { tunnels } of others) {
    expect(await tunnels.list()).toEqual({ tunnels: [] });
    await expect(tunnels.close(tunnel.id)).rejects.toMatchObject({ code: "NOT_FOUND" });
  }

  const error = "it was closed by the token admin";
  expect(await mesh().client.tunnels.close(tunnel.id.slice(0, 6))).toMatchObject({
    state: "closed",
    ended: { reason: "closed" },
  });
  expect(await tunnel.ended).toEqual({ reason: "closed", error });
  await untilGone(pids);
  expect((await mesh().client.tunnels.list()).tunnels).toEqual([]);
  for (const client of [maker, mesh().client]) expect((await recordingOf(client, tunnel.id)).output).toContain("pids");
  for (const client of others)
    await expect(recordingOf(client, tunnel.id)).rejects.toMatchObject({ code: "NOT_FOUND" });
  expect(await audit({ action: "ReadRecording" })).toMatchObject([
    { who: "token admin" },
    { who: "token maker", details: { tunnel: tunnel.id } },
  ]);
});

test("recordings are listed newest first, a page at a time", async () => {
  const client = await clientAs(mesh(), { name: "pager", role: "operator" });
  const ids = [];
  for (let i = 0; i < 3; i++) {
    const tunnel = await client.tunnels.exec("web", ["echo"], { terminal });
    await tunnel.ended;
    ids.unshift(tunnel.id);
  }
  for (const { tunnels } of [client, mesh().client]) {
    const first = await tunnels.list({ recorded: true, limit: 2 });
    const second = await tunnels.list({ recorded: true, limit: 1, page: first.next });
    expect([...first.tunnels, ...second.tunnels].map(({ id }) => id)).toEqual(ids);
  }
  expect((await client.tunnels.list({ recorded: true, member: "locked" })).tunnels).toEqual([]);
});

test("a token and an agent may each have only so many tunnels, and closing one makes room", async () => {
  const port = await serveTcp((socket) => socket.resume());
  const [one, two] = await Promise.all(["one", "two"].map((name) => clientAs(mesh(), { name, role: "operator" })));
  const open = (client: Mesh) => client.tunnels.connect("web", port);
  const [first] = await Promise.all([open(one), open(one), open(one), open(two)]);
  await expect(open(one)).rejects.toMatchObject({
    code: "RESOURCE_EXHAUSTED",
    message: /the token one has 3 tunnels open/,
  });
  await expect(open(two)).rejects.toThrow("the agent of web has 4 tunnels open");
  await first.close();
  await open(two);
});

test("only the caller that opened a tunnel can resume it, and only its agent can serve it", async () => {
  const call = (credentials, request) => {
    const { send, responses } = dial(mesh(), credentials).stub("TunnelService").OpenTunnel();
    send(request);
    return responses;
  };
  const start = { member: "web", process: { argv: ["cat"] }, windowBytes: 65_536, resumable: true };
  const { opened } = (await call(asAdmin(mesh()), { start }).next()).value;
  const token = await mesh().client.tokens.createApi({ name: "thief", role: "admin" });
  await expect(call({ token }, { resume: opened }).next()).rejects.toMatchObject({ code: "NOT_FOUND" });
  await expect(call(asAdmin(mesh()), { resume: { ...opened, resumeKey: "x" } }).next()).rejects.toMatchObject({
    code: "NOT_FOUND",
  });

  for (const epoch of [1, 2]) {
    const served = dial(mesh(), asAgent(mesh(), "locked")).stub("AgentService").ServeTunnel();
    served.send({ invitation: { tunnelId: opened.tunnelId, epoch } });
    await expect(served.responses.next()).rejects.toThrow("there is no tunnel");
  }
  expect((await call(asAdmin(mesh()), { resume: opened }).next()).value.opened.tunnelId).toBe(opened.tunnelId);
  await mesh().client.tunnels.close(opened.tunnelId);
});

test("removing a member ends its tunnels, and one that is away or unknown is named", async () => {
  await mesh().startAgent("brief");
  const { tunnel, pids } = await startFamily(mesh().client, "brief");
  await mesh().client.remove((await mesh().client.members("brief")).members);
  expect((await tunnel.ended).reason).toMatch(/^(member_removed|interrupted)$/);
  await untilGone(pids);
  await expect(mesh().client.tunnels.shell("brief")).rejects.toMatchObject({
    code: "NOT_FOUND",
    message: "there is no member brief",
  });

  await mesh().agents.get("locked").stop();
  await mesh().untilOnline("locked", false);
  const ran = join(mesh().root, "ran");
  await expect(mesh().client.tunnels.forward("locked", 80)).rejects.toMatchObject({
    reason: "member_away",
    message: "locked is away",
  });
  const events = await Readable.from(mesh().client.tunnels.live("locked", ["touch", ran])).toArray();
  expect([events.at(-1).result.status, existsSync(ran)]).toEqual(["unreachable", false]);
});
