import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, type Mesh } from "@muster/client";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { sharedMesh } from "../support/fixtures.ts";
import { musterPath } from "../support/muster.ts";
import { freePort, TcpProxy } from "../support/network.ts";
import { cleanEnv, Process, until } from "../support/process.ts";
import { uses } from "../support/programs.ts";
import { installBuild, todaysBuild } from "../support/release.ts";
import {
  pidsIn,
  processFamily,
  recordingOf,
  startFamily,
  Transcript,
  terminal,
  untilGone,
} from "../support/tunnels.ts";

await uses("python3");

const mesh = sharedMesh({ split: true, agents: ["web"] });
const hashOf = (data: Buffer): string => createHash("sha256").update(data).digest("hex");
const ownLines = (count: number): string => Array.from({ length: count }, (_, i) => `${i + 1}\r\n`).join("");

/** A publisher beside the one that has the agent `web`. */
class OtherPublisher {
  process: Process;
  readonly port: number;
  readonly #args: string[];

  constructor(port: number, args: string[]) {
    [this.port, this.#args] = [port, args];
  }

  async start(): Promise<this> {
    this.process = mesh().spawn(
      "serve",
      "publisher",
      "--listen",
      `127.0.0.1:${this.port}`,
      ...mesh().peerArgs,
      ...this.#args,
    );
    await this.process.prints(/"listening"/);
    return this;
  }
}

const startOther = async (...args: string[]) => new OtherPublisher(await freePort(), args).start();

/** The library, connected through a proxy with which the test can cut its link. */
async function callerOf(port: number, token?: string): Promise<{ client: Mesh; link: TcpProxy }> {
  const link = await TcpProxy.to(port);
  const client = await connect({ dir: mesh().dir, server: link.address, token });
  onTestFinished(() => client.close().finally(() => link.close()));
  return { client, link };
}

async function closingOf(id: string) {
  const entries = () =>
    Readable.from(mesh().client.audit({ action: "CloseTunnel" }))
      .filter(({ details }) => details.tunnel === id)
      .toArray();
  await until("the closing to be logged", async () => (await entries()).length > 0);
  const [entry, ...more] = await entries();
  expect(more).toEqual([]);
  return entry.details;
}

describe("with the caller and the agent on different publishers", () => {
  let other: OtherPublisher;
  let agentLink: TcpProxy;
  beforeAll(async () => {
    other = await startOther();
    agentLink = await TcpProxy.to(mesh().ports.publisher);
    await mesh().startAgent("proxied", "--server", agentLink.address);
    return () => agentLink.close();
  });

  test("no byte is lost or repeated when either link is cut in mid-transfer, and the audit log counts each once", async () => {
    const { client, link } = await callerOf(other.port);
    const sent = randomBytes(30_000_000);
    const tunnel = await client.tunnels.exec("proxied", ["cat"]);
    const cuts = [link, agentLink, link, agentLink];
    const cutSoon = (): void => {
      const next = cuts.shift();
      if (next) next.cutAtBytes = next.forwardedBytes + 6_000_000;
    };
    tunnel.on("resumed", cutSoon);
    cutSoon();
    expect(hashOf(await buffer(tunnel.end(sent)))).toBe(hashOf(sent));
    expect([cuts, await tunnel.ended]).toEqual([[], { reason: "finished", exitCode: 0 }]);
    expect(await closingOf(tunnel.id)).toMatchObject({ bytesIn: "30000000", bytesOut: "30000000" });
  });

  test.each([
    ["its own publisher is killed", "SIGKILL", () => other.process, () => other.start()],
    [
      "its agent's publisher is stopped",
      "SIGTERM",
      () => mesh().services.get("publisher"),
      () => mesh().startService("publisher"),
    ],
  ])(
    "a shell, what is typed meanwhile and its recording all survive when %s",
    async (_name, signal, victim, restart) => {
      const { client } = await callerOf(other.port);
      const script = "stty -echo; seq 1000; read -r word; echo $word $(stty size); seq 50000";
      const tunnel = await client.tunnels.exec("web", ["sh", "-c", script], { terminal });
      const screen = new Transcript(tunnel);
      await screen.shows(/1000\r\n/);
      // By now the caller has acknowledged what it has seen, and that is not yet in the recording.
      await sleep(300);
      await Promise.all([once(tunnel, "detached"), victim().stop(signal)]);
      tunnel.resize({ columns: 90, rows: 20 });
      tunnel.write("typed\r");
      await restart();
      expect(await tunnel.ended).toEqual({ reason: "finished", exitCode: 0 });
      await screen.shows(/50000\r\n/);
      expect(screen.text).toBe(`${ownLines(1000)}typed 20 90\r\n${ownLines(50_000)}`);
      expect((await recordingOf(client, tunnel.id)).output).toBe(screen.text);
    },
  );

  test("a character that is split across a resume is recorded whole", async () => {
    const { client, link } = await callerOf(other.port);
    const script = String.raw`stty -echo; printf '%32768s\342\234'; read -r _; printf '\223'`;
    const tunnel = await until("the agent to be back", () =>
      client.tunnels.exec("web", ["sh", "-c", script], { terminal }),
    );
    const output = text(tunnel);
    await until(
      "the first part to be stored",
      async () => (await recordingOf(client, tunnel.id)).output.length === 32_768,
    );
    // That is time for the caller's acknowledgement.
    await sleep(300);
    link.cut();
    await once(tunnel, "resumed");
    tunnel.write("\r");
    expect([(await output).trim(), (await recordingOf(client, tunnel.id)).output.trim()]).toEqual(["✓", "✓"]);
  });

  test("what a publisher could not store before it died is still counted, and the recording shows the gap", async () => {
    const { client } = await callerOf(other.port);
    const script = "stty -echo; echo ready; read -r _; head -c 600000 /dev/zero; read -r _";
    const tunnel = await client.tunnels.exec("web", ["sh", "-c", script], { terminal });
    const screen = new Transcript(tunnel);
    await screen.shows(/ready/);
    await mesh().services.get("file").stop("SIGKILL");
    const live = await Readable.from(client.tunnels.live("web", ["true"])).toArray();
    expect(live.at(-1).result.status).toBe("succeeded");
    await mesh().services.get("context").stop("SIGKILL");
    tunnel.write("\r");
    await until("more than a window", () => screen.text.length > 600_000);
    await other.process.stop("SIGKILL");
    await Promise.all([mesh().startService("file"), mesh().startService("context")]);
    await other.start();
    tunnel.write("\r");
    await tunnel.ended;
    const counts = { bytesIn: "2", bytesOut: String(screen.text.length) };
    expect(await closingOf(tunnel.id)).toMatchObject({ ...counts, ended: "finished", recording: "incomplete" });
    expect((await recordingOf(client, tunnel.id)).events).toContainEqual([
      expect.any(Number),
      "m",
      "some output was not recorded",
    ]);
  });

  test("a command that ended while its caller was away still gives its output and exit code", async () => {
    const { client, link } = await callerOf(other.port);
    const done = join(mesh().root, "done");
    const tunnel = await client.tunnels.exec("web", [
      "sh",
      "-c",
      `until [ -e ${done} ]; do sleep 0.05; done; echo last; rm ${done}; exit 5`,
    ]);
    link.silence();
    writeFileSync(done, "");
    await until("the command to end", () => !existsSync(done));
    link.restore();
    expect([await text(tunnel), await tunnel.ended]).toEqual(["last\n", { reason: "finished", exitCode: 5 }]);
  });

  test("a tunnel goes on while the context service is down, and its closing is logged afterwards", async () => {
    const tunnel = await (await callerOf(other.port)).client.tunnels.exec("web", ["cat"]);
    await mesh().services.get("context").stop("SIGKILL");
    expect([await text(tunnel.end("still here")), await tunnel.ended]).toMatchObject(["still here", { exitCode: 0 }]);
    await mesh().startService("context");
    expect(await closingOf(tunnel.id)).toMatchObject({ ended: "finished", bytesOut: "10" });
  });

  test.each([
    ["its token is revoked", () => mesh().client.tokens.revoke("away"), "revoked"],
    ["an administrator closes it", (id: string) => mesh().client.tunnels.close(id), "closed"],
  ])("a tunnel that waits for its caller ends at once when %s", async (_name, end, reason) => {
    const token =
      reason === "revoked" ? await mesh().client.tokens.createApi({ name: "away", role: "operator" }) : undefined;
    const { client, link } = await callerOf(other.port, token);
    const { tunnel, pids } = await until("the agent to be back", () => startFamily(client, "web"));
    link.close();
    await until("it to be detached", async () => (await mesh().client.tunnels.get(tunnel.id)).state === "detached");
    await end(tunnel.id);
    await untilGone(pids);
    expect(await closingOf(tunnel.id)).toMatchObject({ ended: reason });
  });
});

describe("when the time is up", () => {
  let brief: OtherPublisher;
  beforeAll(async () => {
    brief = await startOther("--tunnel-resume", "1s", "--tunnel-idle", "3s", "--recording-retention", "1s");
  });

  test("a tunnel is idle only while no byte passes either way", async () => {
    const { client } = await callerOf(brief.port);
    const [talking, listening] = [
      await client.tunnels.exec("web", ["sh", "-c", "while sleep 0.2; do echo; done"]),
      await client.tunnels.exec("web", ["wc"]),
    ];
    const timer = setInterval(() => listening.write("x"), 200);
    onTestFinished(() => clearInterval(timer));
    const { tunnel: quiet, pids } = await startFamily(client, "web", { terminal });
    // Resizing is no payload.
    talking.on("data", () => quiet.resize(terminal));
    expect(await quiet.ended).toEqual({ reason: "idle", error: "nothing passed through it for 3s" });
    await untilGone(pids);
    expect(await Promise.all([talking.close(), listening.close()])).toMatchObject([
      { reason: "caller_left" },
      { reason: "caller_left" },
    ]);
    const folder = join(mesh().dir, "file/recordings", quiet.id);
    await until("its recording to be deleted", () => !existsSync(folder));
    await until("it to be forgotten", () =>
      client.tunnels.get(quiet.id).then(
        () => false,
        ({ code }) => code === "NOT_FOUND",
      ),
    );
  });

  test("a shell whose caller stays away ends, says why, and leaves no process", async () => {
    const { client, link } = await callerOf(brief.port);
    const { tunnel, pids } = await startFamily(client, "web", { terminal });
    link.close();
    expect(await tunnel.ended).toMatchObject({
      reason: "link_lost",
      error: expect.stringMatching(/^its link was down for more than 1s: cannot reach/),
    });
    await untilGone(pids);
    expect(await closingOf(tunnel.id)).toMatchObject({ ended: "link_lost" });
  });

  test("so does one whose publisher never returns, and its closing is logged all the same", async () => {
    const { tunnel, pids } = await startFamily((await callerOf(brief.port)).client, "web", { terminal });
    await brief.process.stop("SIGKILL");
    expect(await tunnel.ended).toMatchObject({ reason: "link_lost" });
    await untilGone(pids);
    // Otherwise the mesh would wait another 20 s for the publisher.
    await mesh().client.tunnels.close(tunnel.id);
    expect(await closingOf(tunnel.id)).toMatchObject({ ended: "closed" });
  });
});

test.each(["SIGKILL", "SIGTERM"] as const)(
  "after %s to its agent, a tunnel leaves no process, and half an input does not end",
  async (signal) => {
    const whole = join(mesh().root, `whole-${signal}`);
    const { tunnels } = mesh().client;
    const reading = await tunnels.exec("web", ["sh", "-c", `${processFamily}; cat; touch ${whole}`]);
    const shell = await startFamily(mesh().client, "web", { terminal });
    const pids = [...shell.pids, ...(await pidsIn(new Transcript(reading)))];
    await mesh().agents.get("web").stop(signal);
    await untilGone(pids);
    await mesh().startAgent("web");
    const error = expect.stringMatching(signal === "SIGKILL" ? /it was restarted/ : /the agent web is stopping/);
    for (const tunnel of [reading, shell.tunnel]) expect(await tunnel.ended).toEqual({ reason: "interrupted", error });
    await until("its stream to fail", () => reading.errored);
    expect(existsSync(whole)).toBe(false);
  },
);

test("when recordings cannot be stored, a strict mesh closes and refuses shells, and any other goes on", async () => {
  const { client: strict } = await callerOf((await startOther("--recording", "strict")).port);
  const script = "echo ready; read -r _; yes | head -c 20000000; sleep 600";
  const open = await strict.tunnels.exec("web", ["sh", "-c", script], { terminal });
  const shown = new Transcript(open);
  await shown.shows(/ready/);
  const folder = join(mesh().dir, "file/recordings");
  rmSync(folder, { recursive: true });
  writeFileSync(folder, "");
  onTestFinished(() => rmSync(folder));

  open.write("\r");
  expect(await open.ended).toMatchObject({ reason: "recording_failed" });
  expect(shown.text.length).toBeLessThanOrEqual(256 * 1024);
  const ran = join(mesh().root, "ran");
  await expect(strict.tunnels.exec("web", ["touch", ran], { terminal })).rejects.toThrow(
    "this mesh records every shell",
  );
  expect([existsSync(ran), await text(await strict.tunnels.exec("web", ["echo", "command"]))]).toEqual([
    false,
    "command\n",
  ]);

  const lenient = await mesh().client.tunnels.exec("web", ["head", "-c", "12000000", "/dev/zero"], { terminal });
  expect((await buffer(lenient)).length).toBe(12_000_000);
  expect(await closingOf(lenient.id)).toMatchObject({ ended: "finished", recording: "incomplete" });
});

test("an agent needs no Python for a terminal, and where node-pty has no build, uses Python", async () => {
  const [withoutAddon, emptyPath] = [join(mesh().root, "bare"), join(mesh().root, "bin")];
  const dist = installBuild(todaysBuild, withoutAddon);
  rmSync(join(withoutAddon, "node_modules"));
  mkdirSync(emptyPath);
  writeFileSync(join(emptyPath, "python3"), "#!/bin/sh\nexit 127\n", { mode: 0o755 });
  const builds = [
    ["no-addon", join(dist, "muster.js"), process.env.PATH, /python/],
    ["no-python", musterPath, `${emptyPath}:${process.env.PATH}`, /tunnel-monitor/],
  ] as const;
  for (const [id, command, PATH, parent] of builds) {
    const args = [command, "agent", "--dir", mesh().agentDir(id), "--id", id, "--join", mesh().joinToken];
    await mesh()
      .track(new Process(process.execPath, args, { env: cleanEnv({ PATH }) }))
      .prints(/"msg":"connected"/);
    const tunnel = await mesh().client.tunnels.exec(id, ["sh", "-c", "stty size; cat /proc/$PPID/cmdline"], {
      terminal,
    });
    const output = await text(tunnel);
    expect([output.slice(0, 7), output]).toEqual(["24 80\r\n", expect.stringMatching(parent)]);
  }
});
