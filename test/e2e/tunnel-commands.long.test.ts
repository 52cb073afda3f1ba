// The commands, in a real terminal and under the programs that people use them with.
import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { sharedMesh } from "../support/fixtures.ts";
import { jsonLines, musterPath } from "../support/muster.ts";
import { cleanEnv, Process, runToEnd, until } from "../support/process.ts";
import { program, uses } from "../support/programs.ts";
import { Screen } from "../support/screen.ts";
import { Sshd } from "../support/sshd.ts";
import { processFamily, serveTcp, untilGone } from "../support/tunnels.ts";

const tools = ["git", "redis-cli", "rsync", "ssh", "tmux", "top", "vim"] as const;
await uses(...tools, "python3", "sshd");

const mesh = sharedMesh({ agents: ["web-1", "web-2"] });
const at = (name: string): string => join(mesh().root, name);
const path = {} as Record<(typeof tools)[number], string>;
let env: NodeJS.ProcessEnv;

beforeAll(async () => {
  for (const name of tools) path[name] = await program(name);
  mkdirSync(at("bin"));
  writeFileSync(at("bin/muster"), `#!/bin/sh\nexec '${process.execPath}' '${musterPath}' "$@"\n`, { mode: 0o755 });
  env = cleanEnv({ MUSTER_DIR: mesh().dir, PATH: `${at("bin")}:${process.env.PATH}` });
});

const bash = (script: string) => runToEnd("bash", ["-o", "pipefail", "-c", script], { env, cwd: mesh().root });
const openTunnels = async () => (await mesh().client.tunnels.list()).tunnels;

/** Its last line says how the command exited, and whether the terminal's settings are as they were. */
async function shell(): Promise<Screen> {
  const command = `sh -c 'echo $$ > ${at("pid")}; exec muster shell web-1 --env "PS1=prompt> " -- bash --norc'`;
  const screen = new Screen(
    `before=$(stty -g); ${command}; echo "exit $? $([ "$before" = "$(stty -g)" ] && echo restored)"`,
    env,
  );
  await screen.shows(/this shell is recorded[\s\S]*prompt>/);
  return screen;
}

describe("in a terminal", () => {
  test("vim, top and tmux work, the size follows the window, and the exit code comes back", async () => {
    const screen = await shell();
    screen.type(`${path.vim} -u NONE -n ${at("note")}\r`);
    await screen.shows(/^~\s*\n~/m);
    screen.type("ihello\x1b:wq\r");
    await until("vim to write", () => readFileSync(at("note"), "utf8") === "hello\n");
    await screen.shows(/prompt> \s*$/);

    screen.type(`${path.top}\r`);
    await screen.shows(/load average[\s\S]*PID USER/);
    screen.type("q");
    await screen.shows(/prompt> \s*$/);

    screen.resize(100, 30);
    screen.type(`${path.tmux} -f /dev/null -S ${at("tmux")} new 'sh -c "read -r _; stty size; read -r _"'\r`);
    await screen.shows(/^(.*\n){29}\[0\] 0:/);
    screen.type("\r");
    await screen.shows(/^29 100\s*$/m);
    screen.type("\r");
    await screen.shows(/\[exited\]\s+prompt>/);

    // A bare LF moves the cursor down, and not to the left too.
    screen.type("clear; stty -opost; printf 'a\\nb'; stty opost; exit 42\r");
    await screen.shows(/^a\s*\n b[\s\S]*exit 42 restored/);
  });

  const signalled = (signal: NodeJS.Signals) => () => {
    const pid = Number(readFileSync(at("pid"), "utf8"));
    expect(pid).toBeGreaterThan(1);
    process.kill(pid, signal);
  };

  test.each([
    ["~.", (screen: Screen) => screen.type("\r~."), /left the shell\s+exit 255 restored/],
    ["SIGTERM", signalled("SIGTERM"), /exit 143 restored/],
    [
      "an administrator",
      async () => bash(`muster tunnel close ${(await openTunnels())[0].id}`),
      /closed by the token admin\s+exit 255 restored/,
    ],
  ])("after %s, the terminal is as it was, and no process is left", async (_how, end, last) => {
    const screen = await shell();
    screen.type(`printf '\\033[?1049h\\033[?1000h\\033[?1h'; ${processFamily.replace('"pids', '"pi""ds')}; wait\r`);
    const pids = (await screen.shows(/pids ([\d ]+)\./))[1].split(" ").map(Number);
    const state = () => [screen.emulator.buffer.active.type, screen.emulator.modes.mouseTrackingMode];
    expect(state()).toEqual(["alternate", "vt200"]);
    await end(screen);
    await screen.shows(last);
    expect(state()).toEqual(["normal", "none"]);
    await untilGone(pids);
  });

  test("a shell is replayed without its long pauses, and without what would reach beyond the screen", async () => {
    const script = String.raw`printf 'one\033]0;title\007\033[6n'; sleep 0.3; printf '\033[31mtwo'`;
    const tunnel = await mesh().client.tunnels.exec("web-1", ["sh", "-c", script], {
      terminal: { columns: 200, rows: 24 },
    });
    await tunnel.ended;
    // Were the pause not shortened, this speed would make it last for hours.
    const screen = new Screen(
      `muster tunnel play ${tunnel.id.slice(0, 8)} --speed 0.00001 --max-pause 0; echo "exit $?"`,
      env,
    );
    await screen.shows(/onetwo\s+muster: .* make this terminal 200 by 24\s+exit 0/);
    expect([screen.raw.includes("\x1b[31mtwo"), /title|\[6n/.test(screen.raw)]).toEqual([true, false]);
    const cast = jsonLines((await bash(`muster tunnel play ${tunnel.id} --cast`)).stdout);
    expect(cast[0]).toMatchObject({ version: 2, width: 200, env: { TERM: "xterm-256color" } });
    expect((await bash("muster tunnel list --recorded --limit 1")).stdout).toMatch(
      new RegExp(`${tunnel.id} .* admin +web-1 +finished`),
    );
  });
});

describe("in a pipeline", () => {
  test("shell passes exact bytes, the end of its input and the exit code, and keeps stderr apart", async () => {
    writeFileSync(at("sent"), Buffer.concat([Buffer.from("\r~.\x03\x04"), randomBytes(5_000_000)]));
    const { code, stderr } = await bash(
      "cat sent | muster shell web-1 -- sh -c 'cat; echo err >&2; exit 9' | cat > echoed",
    );
    expect([code, stderr, readFileSync(at("echoed")).equals(readFileSync(at("sent")))]).toEqual([9, "err\n", true]);
  });

  test("either end may stop early", async () => {
    expect(await bash("{ yes; true; } | muster shell web-1 -- head -n 1")).toMatchObject({ code: 0, stdout: "y\n" });
    expect(await bash("muster shell web-1 -- yes | head -n 1")).toMatchObject({ code: 141, stdout: "y\n" });
    expect(await openTunnels()).toEqual([]);
  });

  test("--live interleaves lines as text, and after kill -9 nothing is left", async () => {
    const live = mesh().spawn("sh", "--live", "*", String.raw`printf 'a\033[2Jb\n' >&2; ${processFamily}; wait`);
    const pidsOf = () =>
      [...live.stdout.matchAll(/^web-\d \| pids ([\d ]+)\./gm)].flatMap(([, pids]) => pids.split(" ").map(Number));
    await until(
      "both members",
      () => pidsOf().length === 8 && live.stdout.match(/^web-\d ! a\\x1b\[2Jb$/gm)?.length === 2,
    );
    await live.stop("SIGKILL");
    await untilGone(pidsOf());
    const { code, stdout } = await mesh().muster(
      "exec",
      "--live",
      "--json",
      "web-1",
      "--",
      "sh",
      "-c",
      "printf 'a\\nb'; exit 3",
    );
    expect([code, ...jsonLines(stdout)]).toEqual([
      1,
      { agent: "web-1", stream: "stdout", line: "a" },
      { agent: "web-1", stream: "stdout", line: "b" },
      { agent: "web-1", status: "failed", reason: "exit_code", exitCode: 3 },
    ]);
  });

  test.each([
    ["sh --live --batch 1 '*' true", "--live makes no job, so it cannot be used with --batch"],
    ["schedule add x --every 5m -- sh --live '*' true", "cannot be scheduled"],
    ["forward web-1 http", "is not [LOCAL_PORT:][HOST:]PORT"],
    ["rsh web-1 --user 'a b' id", "is not the name of a user"],
    ["forward nosuch 80", "there is no member nosuch"],
  ])("muster %s is refused", async (words, message) => {
    expect(await bash(`muster ${words}`)).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  });
});

describe("under other programs", () => {
  test("ssh and scp go through proxy", async () => {
    const sshd = await Sshd.start(at("sshd"));
    onTestFinished(() => sshd.stop());
    const settings = [
      "ProxyCommand muster proxy %h %p",
      `Port ${sshd.port}`,
      `IdentityFile ${sshd.identityFile}`,
      `UserKnownHostsFile ${sshd.knownHostsFile}`,
      `HostKeyAlias [127.0.0.1]:${sshd.port}`,
    ];
    writeFileSync(at("ssh_config"), settings.join("\n"));
    const scp = join(dirname(await program("sshd")), "root/usr/bin/scp");
    sshd.setProfile(`PATH=$PATH:${dirname(scp)}`);
    writeFileSync(at("large"), randomBytes(10_000_000));
    const script = `${scp} -O -S ${path.ssh} -F ssh_config large web-1:${at("copied")} && ${path.ssh} -F ssh_config web-1 cat ${at("copied")} | cmp - large`;
    expect(await bash(script)).toMatchObject({ code: 0, stderr: "" });
    await until("ssh's tunnels to close", async () => (await openTunnels()).length === 0);
  });

  test("proxy passes on a half-close each way", async () => {
    let heard = "";
    const port = await serveTcp((socket) => socket.end("bye\n").on("data", (data) => (heard += data)));
    // The input comes only once the output has ended.
    const script = `mkfifo over; { read -r _ < over; echo late; } | muster proxy web-1 ${port} | { cat; echo > over; }`;
    expect(await bash(script)).toMatchObject({ code: 0, stdout: "bye\n" });
    await until("the input", () => heard === "late\n");
  });

  test("rsync and git go through rsh", async () => {
    mkdirSync(at("tree/a b"), { recursive: true });
    writeFileSync(at("tree/a b/file"), randomBytes(3_000_000));
    const script = `set -e
      ${path.rsync} -a -e 'muster rsh' --rsync-path ${path.rsync} tree/ web-1:${at("synced")}
      diff -r tree synced
      git() { ${path.git} -c user.name=t -c user.email=t@example.com "$@"; }
      export GIT_SSH_COMMAND='muster rsh'
      git init -q --bare -b main origin.git
      cd tree && git init -q -b main && git add . && git commit -qm one
      git push -q --receive-pack '${path.git} receive-pack' web-1:${at("origin.git")} main
      cd .. && git clone -q --upload-pack '${path.git} upload-pack' web-2:${at("origin.git")} cloned
      diff -r -x .git tree cloned`;
    expect(await bash(script)).toMatchObject({ code: 0, stderr: "" });
  });

  test("redis-cli goes through forward, which ends when its token is revoked", async () => {
    const token = await mesh().client.tokens.createApi({ name: "dba", role: "operator" });
    const { port } = new URL(mesh().redis.url);
    // That port is taken here, so it listens on another.
    const forward = mesh().track(
      new Process("muster", ["forward", "web-1", port], { env: { ...env, MUSTER_TOKEN: token } }),
    );
    await forward.prints(/\n/);
    const [, local] = new RegExp(`^forwarding 127\\.0\\.0\\.1:(\\d+) to localhost:${port} on web-1\n`).exec(
      forward.stdout,
    );
    const redisCli = (words: string) => bash(`${path["redis-cli"]} -p ${local} ${words}`);
    expect((await redisCli("echo hello")).stdout).toBe("hello\n");
    const blocked = redisCli("blpop nothing 0");
    await until("the connection", async () => (await openTunnels()).some(({ bytesIn }) => bytesIn > 30));
    await mesh().client.tokens.revoke("dba");
    expect([(await blocked).code, await forward.finished]).toMatchObject([1, { code: 3, stderr: /revoked/ }]);
  });
});
