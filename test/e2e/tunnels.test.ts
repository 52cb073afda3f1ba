// What holds for every tunnel, whether it ends at the agent, at another user or in a context.
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { limits } from "@muster/protocol";
import { whenDataEnds } from "@muster/transport";
import { describe, expect, test } from "vitest";
import { rootTestsWanted } from "../support/as-root.ts";
import { asAdmin, dial } from "../support/callers.ts";
import { only, sh, sharedMesh } from "../support/fixtures.ts";
import { freePort } from "../support/network.ts";
import { until } from "../support/process.ts";
import { uses } from "../support/programs.ts";
import { sshMember } from "../support/ssh-member.ts";
import {
  pidsIn,
  processFamily,
  recordingOf,
  serveTcp,
  startFamily,
  Transcript,
  terminal,
  untilGone,
} from "../support/tunnels.ts";
import { installPython } from "../support/users.ts";

await uses("python3", "ssh", "sshd");

const mesh = sharedMesh({ agents: ["web"] });
sshMember(mesh, "far");
const tunnels = () => mesh().client.tunnels;
const hashOf = (data: Buffer): string => createHash("sha256").update(data).digest("hex");

if (rootTestsWanted) installPython();
const places = [
  ["the agent", "web", undefined],
  ["an ssh context", "far", undefined],
  ...(rootTestsWanted ? [["another user", "web", "nobody"]] : []),
];

describe.each(places)("on %s", (_place, member, user) => {
  const run = (script: string, options = {}) => tunnels().exec(member, ["sh", "-c", script], { user, ...options });

  test("a command gets exact bytes and their end, on real pipes, and gives stderr and its exit code apart", async () => {
    const sent = randomBytes(2 * limits.tunnelWindowBytes + 1);
    const tunnel = await run('cat /dev/stdin; echo "$PWD $A $MUSTER_MEMBER_ID" > /dev/stderr; exit 3', {
      cwd: "/tmp",
      env: { A: "a b" },
    });
    const [output, errors] = await Promise.all([buffer(tunnel.end(sent)), text(tunnel.stderr)]);
    expect([hashOf(output), errors, await tunnel.ended]).toEqual([
      hashOf(sent),
      `/tmp a b ${member}\n`,
      { reason: "finished", exitCode: 3 },
    ]);
  });

  test("/dev/stdin can be opened after the input has ended", async () => {
    expect(await text((await run("sleep 0.2; cat /dev/stdin")).end("early"))).toBe("early");
  });

  test("a terminal has its size and type, is resized, and turns keys into signals and job control", async () => {
    const tunnel = await tunnels().exec(member, ["bash", "--norc"], { user, terminal: { ...terminal, type: "vt220" } });
    const screen = new Transcript(tunnel);
    tunnel.write('echo "$TERM $(stty size) $(id -un)" > /dev/tty\r');
    await screen.shows(new RegExp(`vt220 24 80 ${user ?? ""}`));
    tunnel.resize({ columns: 132, rows: 50 });
    tunnel.write("stty size; sh -c 'echo sleep$((1+1)); exec sleep 600'\r");
    await screen.shows(/50 132\s+sleep2/);
    tunnel.write("\x1a");
    await screen.shows(/Stopped/);
    tunnel.write("bg; kill %1; wait; exit $((40+2))\r");
    expect(await tunnel.ended).toEqual({ reason: "finished", exitCode: 42 });

    const interrupted = await run("echo ready; exec sleep 600", { terminal });
    await new Transcript(interrupted).shows(/ready/);
    interrupted.write("\x03");
    expect(await interrupted.ended).toEqual({ reason: "finished", exitCode: 130 });
  });

  test("a terminal's last output arrives, though the reader is slow and a process stays in the background", async () => {
    const tunnel = await run("trap '' HUP; sleep 600 & echo $!; seq 90000", { terminal });
    await sleep(300);
    const [pid, ...lines] = (await text(tunnel)).trimEnd().split("\r\n");
    expect([lines.length, lines.at(-1), await tunnel.ended]).toEqual([
      90_000,
      "90000",
      { reason: "finished", exitCode: 0 },
    ]);
    // After an exit of its own, what it left behind goes on.
    expect(Number(pid)).toBeGreaterThan(1);
    expect(process.kill(Number(pid), "SIGKILL")).toBe(true);
  });

  test("a terminal takes a paste that is larger than it holds", async () => {
    const tunnel = await run("stty raw -echo; echo ready; head -c 300000 | wc -c", { terminal });
    const screen = new Transcript(tunnel);
    await screen.shows(/ready/);
    tunnel.write("x".repeat(300_000));
    await screen.shows(/300000/);
  });

  test("a signal reaches the process", async () => {
    const tunnel = await run("trap 'exit 7' USR1; echo ready; sleep 600 & wait");
    await new Transcript(tunnel).shows(/ready/);
    tunnel.kill("SIGUSR1");
    expect(await tunnel.ended).toMatchObject({ exitCode: 7 });
  });

  test.each([{}, { terminal }])("closing it stops every process that it started, with %j", async (options) => {
    const { tunnel, pids } = await startFamily(mesh().client, member, { user, ...options });
    expect(await tunnel.close()).toMatchObject({ reason: "caller_left" });
    await untilGone(pids);
  });

  test("closing it stops an orphan that has cleared its environment, after the command itself has exited", async () => {
    const tunnel = await run('env -i /bin/sleep 600 & echo "$$ $!."');
    const [, leader, orphan] = (await new Transcript(tunnel).shows(/(\d+) (\d+)\./)).map(Number);
    await untilGone([leader]);
    await until("the orphan to start", () => readFileSync(`/proc/${orphan}/environ`).length === 0);
    await tunnel.close();
    await untilGone([orphan]);
  });

  test("a process that does not read holds the writer back, and one that exits lets it go", async () => {
    const tunnel = await run("trap 'exit 0' USR1; echo ready; sleep 600 & wait");
    await new Transcript(tunnel).shows(/ready/);
    let sent = 0;
    Readable.from(
      (function* () {
        for (; ; sent += 65_536) yield Buffer.alloc(65_536);
      })(),
      { objectMode: false },
    ).pipe(tunnel);
    await until("the window to fill", () => sent >= limits.tunnelWindowBytes);
    await sleep(300);
    expect(sent).toBeLessThan(2 * limits.tunnelWindowBytes);
    tunnel.kill("SIGUSR1");
    expect(await tunnel.ended).toMatchObject({ reason: "finished" });
  });

  test("a reader that has stopped holds the process back, and no job or other tunnel", async () => {
    const tunnel = await run("echo $$ >&2; read -r _; exec cat /dev/zero");
    const [pid] = await new Transcript(tunnel.stderr).shows(/\d+/);
    tunnel.end();
    const written = (): number => Number(/wchar: (\d+)/.exec(readFileSync(`/proc/${pid}/io`, "utf8"))?.[1]);
    await until("the window to fill", () => written() >= limits.tunnelWindowBytes);
    expect((await only(sh(mesh(), member, "echo job"))).stdout).toBe("job\n");
    expect(await text((await run("echo other")).end())).toBe("other\n");
    expect(written()).toBeLessThan(2 * limits.tunnelWindowBytes);
    await tunnel.close();
  });

  test("a missing program exits with 127, and a missing folder opens nothing", async () => {
    const tunnel = await tunnels().exec(member, ["no-such-program"], { user });
    expect([await text(tunnel.stderr), await tunnel.ended]).toMatchObject([
      /no-such-program: not found/,
      { exitCode: 127 },
    ]);
    await expect(run("true", { cwd: "/no/such" })).rejects.toMatchObject({
      code: "FAILED_PRECONDITION",
      message: "cannot start in /no/such: no such folder",
    });
  });

  test("a port can be half-closed from either side", async () => {
    const answersAtEnd = await serveTcp(async (socket) => {
      const request = await buffer(socket.iterator({ destroyOnReturn: false }));
      socket.end(hashOf(request));
    });
    const sent = randomBytes(limits.tunnelWindowBytes + 1);
    const asking = await tunnels().connect(member, answersAtEnd, { user });
    expect([await text(asking.end(sent)), await asking.ended]).toEqual([hashOf(sent), { reason: "finished" }]);

    let heard: Promise<Buffer> | undefined;
    const endsFirst = await serveTcp((socket) => {
      heard = buffer(socket.end("bye"));
    });
    const telling = await tunnels().connect(member, endsFirst, { user });
    expect(await text(telling)).toBe("bye");
    telling.end(sent);
    expect([await telling.ended, hashOf(await heard)]).toEqual([{ reason: "finished" }, hashOf(sent)]);
  });

  test("a connection that is cut short is reset at its other end, and does not seem to have ended", async () => {
    const sockets = [];
    const port = await serveTcp((socket) => sockets.push(socket.resume()));
    const [left, reset] = [
      await tunnels().connect(member, port, { user }),
      await tunnels().connect(member, port, { user }),
    ];
    await until("both connections", () => sockets.length === 2);
    const failed = once(sockets[0], "error");
    await left.close();
    expect(await failed).toMatchObject([{ code: "ECONNRESET" }]);
    sockets[1].resetAndDestroy();
    await expect(text(reset)).rejects.toThrow("the tunnel ended: connection reset by peer");
  });

  test("so is one whose reset comes together with its last data", async () => {
    const [asked, outcomes] = [[], []];
    const port = await serveTcp((socket) => socket.once("data", () => asked.push(socket)));
    for (let round = 0; round < 5; round++) {
      const tunnel = await tunnels().connect(member, port, { user });
      tunnel.resume().write("?");
      const socket = await until("the question", () => asked.pop());
      // The agent must find both at once when it wakes.
      mesh().agents.get("web").signal("SIGSTOP");
      socket.write("half an answer");
      await once(socket.resetAndDestroy(), "close");
      mesh().agents.get("web").signal("SIGCONT");
      tunnel.once("end", () => tunnel.end());
      outcomes.push([(await tunnel.ended).reason, tunnel.readableEnded]);
    }
    expect(outcomes).toEqual(Array(5).fill(["interrupted", false]));
  });

  test("a port that does not answer is named", async () => {
    const port = await freePort();
    await expect(tunnels().connect(member, port, { user })).rejects.toThrow(
      `${member} cannot connect to localhost:${port}: connection refused`,
    );
  });

  test("a forwarded port takes many connections at once", async () => {
    const count = 60;
    const waiting = [];
    // No connection is answered until all are open.
    const port = await serveTcp((socket) => waiting.push(socket) === count && waiting.map((each) => each.pipe(each)));
    const forward = await tunnels().forward(member, port, { user, localPort: 0 });
    const sent = Array.from({ length: count }, () => randomBytes(20_000));
    const echoes = sent.map((data) =>
      buffer(connect({ port: forward.localPort, host: "127.0.0.1", allowHalfOpen: true }).end(data)),
    );
    expect((await Promise.all(echoes)).map(hashOf)).toEqual(sent.map(hashOf));
    await until("the tunnels to close", async () => (await tunnels().list()).tunnels.length === 0);
    await forward.close();
  });

  test("a shell is recorded as asciicast: its output and its sizes, and not what is typed", async () => {
    const tunnel = await run("stty -echo; echo 'ready é'; read -r secret; seq 20000", { terminal });
    const screen = new Transcript(tunnel);
    await screen.shows(/ready/);
    tunnel.resize({ columns: 100, rows: 30 });
    tunnel.write("hunter2\r");
    await Promise.all([tunnel.ended, screen.shows(/20000/)]);
    const { header, events, output } = await recordingOf(mesh().client, tunnel.id.slice(0, 8));
    expect(header).toMatchObject({ version: 2, width: 80, height: 24, title: `token admin on ${member}` });
    expect(output).toBe(screen.text);
    expect(events.filter(([, code]) => code !== "o")).toEqual([[expect.any(Number), "r", "100x30"]]);
    expect(JSON.stringify(events)).not.toContain("hunter2");
  });
});

test("a login shell with no terminal takes a script, and is recorded; a command is not", async () => {
  const shell = await tunnels().shell("web");
  expect(await text(shell.end("echo $((6*7))\n"))).toMatch(/42\n$/);
  expect((await recordingOf(mesh().client, shell.id)).output).toMatch(/42\r\n$/);
  const command = await tunnels().exec("web", "echo $((6*7)) | tr 4 5");
  expect(await text(command)).toBe("52\n");
  await expect(recordingOf(mesh().client, command.id)).rejects.toThrow("was not recorded");
});

test("a shell that printed nothing can be replayed", async () => {
  const tunnel = await tunnels().exec("web", ["true"], { terminal });
  await tunnel.ended;
  await until("its recording", async () => (await recordingOf(mesh().client, tunnel.id)).header.width === 80);
});

test("a client that sends and resets through a forwarded port resets the server's connection too", async () => {
  const sockets = [];
  const forward = await tunnels().forward(
    "web",
    await serveTcp((socket) => sockets.push(socket.resume()) && socket.write("hi")),
    { localPort: 0 },
  );
  const client = connect(forward.localPort, "127.0.0.1");
  await once(client, "data");
  const ending = new Promise((resolve) => whenDataEnds(sockets[0].once("error", resolve), resolve));
  client.write("half a request");
  client.resetAndDestroy();
  expect(await ending).toMatchObject({ code: "ECONNRESET" });
  await forward.close();
});

test("a caller that leaves at any moment of the opening leaves nothing behind", async () => {
  for (let ms = 0; ms < 150; ms += 10) {
    const opening = Readable.from(tunnels().live("web", ["sleep", "600"], { signal: AbortSignal.timeout(ms) }));
    await expect(opening.toArray()).rejects.toMatchObject({ name: "TimeoutError" });
  }
  await until("the tunnels to close", async () => (await tunnels().list()).tunnels.length === 0);
  const { pid, running } = mesh().agents.get("web");
  const children = () => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
  const isMonitor = (child: string) => readFileSync(`/proc/${child}/cmdline`, "utf8").includes("tunnel-monitor");
  await until("the monitors to go", () => !children().some(isMonitor));
  expect(running).toBe(true);
});

test("no process inherits the terminal of another", async () => {
  const { tunnel } = await startFamily(mesh().client, "web", { terminal });
  const other = await startFamily(mesh().client, "web", { terminal });
  for (const pid of [mesh().agents.get("web").pid, other.pids[0]]) {
    const open = readdirSync(`/proc/${pid}/fd`)
      .map((fd) => `/proc/${pid}/fd/${fd}`)
      .filter(existsSync)
      .map((path) => readlinkSync(path));
    expect(open.filter((path) => path.endsWith("ptmx"))).toEqual([]);
  }
  await Promise.all([tunnel.close(), other.tunnel.close()]);
});

test("live commands give every member's output and result, and stop when the loop is left", async () => {
  const results = [];
  let bytes = 0;
  const script = `head -c ${limits.runOutputBytes + 1} /dev/zero; [ $MUSTER_MEMBER_ID = web ]`;
  for await (const event of tunnels().live("*", ["sh", "-c", script])) {
    if (event.type === "output") bytes += event.data.length;
    if (event.type === "result") results.push(event.result);
  }
  expect(bytes).toBe(2 * (limits.runOutputBytes + 1));
  expect(results.sort((a, b) => a.agent.localeCompare(b.agent))).toEqual([
    { agent: "far", status: "failed", reason: "exit_code", exitCode: 1 },
    { agent: "web", status: "succeeded", exitCode: 0 },
  ]);

  const output = new Readable({ read() {} });
  let pids: number[];
  for await (const event of tunnels().live("far", `${processFamily}; wait`)) {
    if (event.type !== "output") continue;
    output.push(event.data);
    pids = await pidsIn(new Transcript(output));
    break;
  }
  await untilGone(pids);
  const late = await Readable.from(tunnels().live("web", ["sleep", "600"], { timeoutMs: 50 })).toArray();
  expect(late.at(-1).result).toMatchObject({ status: "timed_out", reason: "timeout" });
});

describe("a caller that keeps no window", () => {
  const open = (...requests) => {
    const cancelled = new AbortController();
    const call = dial(mesh(), asAdmin(mesh())).stub("TunnelService").OpenTunnel({ signal: cancelled.signal });
    for (const request of requests) call.send(request);
    return { ...call, cancel: () => cancelled.abort() };
  };
  const start = (script: string, more = {}) => ({
    start: { member: "web", process: { argv: ["sh", "-c", script] }, ...more },
  });

  test("passes more than any window both ways", async () => {
    const pieces = Array.from({ length: 24 }, () => ({ frame: { data: randomBytes(limits.chunkBytes) } }));
    const frames = (
      await Readable.from(open(start("cat"), ...pieces, { frame: { eof: true } }).responses).toArray()
    ).flatMap(({ frame }) => frame ?? []);
    expect(hashOf(Buffer.concat(frames.flatMap(({ data }) => data ?? [])))).toBe(
      hashOf(Buffer.concat(pieces.map(({ frame }) => frame.data))),
    );
    expect(frames.at(-1).end).toMatchObject({ exitCode: 0 });
  });

  test("and goes away, does not end the input of its command", async () => {
    const whole = join(mesh().root, "whole");
    const { responses, cancel } = open(start(`echo $$; cat; touch ${whole}`));
    await responses.next();
    const pid = Number((await responses.next()).value.frame.data);
    cancel();
    await untilGone([pid]);
    expect(existsSync(whole)).toBe(false);
  });

  test.each([
    [[{ frame: { eof: true } }], "the first message must be start or resume"],
    [[{ start: { member: "web" } }], "either a process or a port"],
    [[{ start: { member: "web*", process: {} } }], "must begin with a letter"],
    [[{ start: { member: "web", port: { port: 65_536 } } }], "from 1 to 65535"],
    [[{ start: { member: "web", port: { host: "a b", port: 1 } } }], 'the host "a b"'],
    [[{ start: { member: "web", process: { terminal: { type: "../x" } } } }], "type of terminal"],
    [[{ start: { member: "web", process: { argv: ["a\0"] } } }], "NUL"],
    [[start("x".repeat(limits.tunnelCommandBytes))], "over the limit of 64 KiB"],
    [[start("cat", { windowBytes: 1 })], "from 64 KiB to 4 MiB"],
    [[start("cat", { resumable: true })], "needs window_bytes"],
    [[start("cat"), { frame: { signal: "SIGSTOP" } }], "the signal must be one of"],
    [[start("cat"), { frame: { resize: { columns: 0, rows: 1 } } }], "from 1 to 10000"],
    [[start("cat"), start("cat")], "must be a frame"],
  ])("is told what is wrong with request %#", async (requests, message) => {
    await expect(Readable.from(open(...requests).responses).toArray()).rejects.toMatchObject({
      code: "INVALID_ARGUMENT",
      message: expect.stringContaining(message),
    });
  });
});
