import { expect, test } from "vitest";
import { Marker, sharedMesh } from "../support/fixtures.ts";
import { jsonLines, musterPath } from "../support/muster.ts";
import { cleanEnv, Process, runToEnd } from "../support/process.ts";

const mesh = sharedMesh({ agents: ["web-01", "web-02", "web-03", "web-04"] });
const ESC = "\x1b";

/** Runs the command in a real terminal, with its script in $SCRIPT. */
function inTerminal(words: string, env: NodeJS.ProcessEnv): Process {
  const command = `exec ${process.execPath} ${musterPath} ${words}`;
  const options = {
    env: cleanEnv({ MUSTER_DIR: mesh().dir, TERM: "xterm", SHELL: "/bin/sh", ...env }),
    stdio: "pipe",
  } as const;
  return new Process("script", ["--quiet", "--return", "--command", command, "/dev/null"], options);
}

test("a terminal gets a live line of progress, and Ctrl-C cancels", async () => {
  const SCRIPT = "case $MUSTER_MEMBER_ID in web-01) exit 1;; *) sleep 60;; esac";
  const terminal = inTerminal(`sh '*' --batch 2 --max-failures 1 "$SCRIPT"`, { SCRIPT });
  await terminal.prints(/1 of 4 done, 2 running, 1 failed, 1 waiting/);
  terminal.child.stdin?.write("\x03");
  const { code, stdout } = await terminal.finished;
  expect([code, stdout]).toEqual([1, expect.stringMatching(/1 failed, 2 cancelled, 1 skipped/)]);
});

test("a terminal gets identical output folded, with the odd one out last; with NO_COLOR, as plain text", async () => {
  const { stdout: id } = await mesh().muster(
    "sh",
    "*",
    "--async",
    "[ $MUSTER_MEMBER_ID = web-03 ] && echo odd || echo same",
  );
  await mesh().client.watch(id.trim()).results();
  const { stdout } = await inTerminal(`job watch ${id.trim()}`, { NO_COLOR: "1" }).finished;
  expect(stdout.replaceAll("\r", "")).toMatch(
    /^web-\[01-02,04\] \(3\): succeeded\n {2}same\nweb-03: succeeded\n {2}odd\n4 succeeded in .*\n$/,
  );
  expect((await inTerminal(`job watch ${id.trim()}`, {}).finished).stdout).toContain(`${ESC}[32msucceeded`);
});

test.each(["", "--follow", "--no-fold", "--json"])(
  "no control sequence from a member reaches the terminal with %j",
  async (flag) => {
    const SCRIPT = String.raw`printf 'a\033]0;title\007\033[2J\302\233x\b\rweb-02: succeeded\n\033[31mred\177'; printf '\033c\233' >&2`;
    const { stdout } = await inTerminal(`sh web-01 ${flag} "$SCRIPT"`, { SCRIPT, NO_COLOR: "1" }).finished;
    expect(stdout).toContain("red");
    expect(stdout.replaceAll("\r\n", "")).not.toMatch(/\p{Cc}/u);
    expect(stdout).not.toMatch(/^web-02/m);
    if (flag === "--json") expect(jsonLines(stdout)[0].stdout).toContain(`${ESC}[2J\x9b`);
  },
);

test("a pipe gets plain text, a block for each member, and `| head` ends quietly", async () => {
  const { stdout } = await mesh().muster("sh", "*", "echo same");
  expect([stdout.includes(ESC), stdout.match(/^web-0\d: succeeded$/gm)?.length]).toEqual([false, 4]);

  const gate = new Marker(mesh());
  const pipeline = `"$0" "$1" --dir "$2" sh web-01 --follow 'seq 200000; ${gate.wait}' | head -n 1`;
  expect(await runToEnd("sh", ["-c", pipeline, process.execPath, musterPath, mesh().dir])).toEqual({
    code: 0,
    stdout: "web-01 | 1\n",
    stderr: "",
  });
  gate.open();
});

test("a terminal gets a progress bar for a push and for a pull", async () => {
  const pushed = await inTerminal(`push web-01 LICENSE ${mesh().root}/licence`, {}).finished;
  const pulled = await inTerminal(`pull web-01 ${mesh().root}/licence ${mesh().root}`, {}).finished;
  expect(pushed.stdout).toMatch(/uploading \[#+\] 11.1 KiB of 11.1 KiB/);
  expect(pulled.stdout).toMatch(/collecting \[#+\] 11.1 KiB of 11.1 KiB/);
});

test("remove asks before it removes several members", async () => {
  for (const [answer, left] of [
    ["n", 4],
    ["y", 2],
  ] as const) {
    const terminal = inTerminal("remove 'web-0[34]'", {});
    await terminal.prints(/Really remove 2 members: web-\[03-04\]\?/);
    terminal.child.stdin?.write(`${answer}\n`);
    await terminal.finished;
    expect((await mesh().client.members()).members).toHaveLength(left);
  }
});
