// muster as a part of a shell's pipeline: input, exact output, exit codes, and scripts as functions.
import { randomBytes } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "@muster/client";
import { sha256Of } from "@muster/transfer";
import { describe, expect, onTestFinished, test } from "vitest";
import { rootTestsWanted } from "../support/as-root.ts";
import { asAdmin, dial } from "../support/callers.ts";
import { Marker, only, sh, sharedMesh } from "../support/fixtures.ts";
import { jsonLines, musterPath } from "../support/muster.ts";
import { cleanEnv, Process, until } from "../support/process.ts";
import { uses } from "../support/programs.ts";
import { sshMember } from "../support/ssh-member.ts";
import { contentPath, storedFilesWith } from "../support/stored-files.ts";
import { scratchFiles } from "../support/trees.ts";
import { TestUser } from "../support/users.ts";

await uses("python3", "ssh", "sshd");

const mesh = sharedMesh({ agents: ["a"] });
sshMember(mesh, "box");
const { file } = scratchFiles(mesh);

/** Starts a line of shell in which `$MUSTER` is the command. */
function shell(line: string, { inTerminal = false } = {}): Process {
  const env = cleanEnv({ MUSTER: `${process.execPath} ${musterPath}`, MUSTER_DIR: mesh().dir, SHELL: "/bin/sh" });
  return inTerminal
    ? new Process("script", ["-qec", line, "/dev/null"], { env })
    : new Process("sh", ["-c", line], { env });
}

describe("--stdin", () => {
  const bytes = randomBytes(3_000_000);

  test("gives exact bytes to an agent and a context, and --raw brings them back", async () => {
    const results = await sh(mesh(), "*", "sha256sum", { stdin: bytes }).results();
    expect(results.map(({ stdout }) => stdout)).toEqual(Array(2).fill(`${sha256Of(bytes)}  -\n`));
    const line = `cat ${file(bytes)} | $MUSTER exec a --stdin --raw -- cat | sha256sum`;
    expect(await shell(line).finished).toEqual({ code: 0, stdout: `${sha256Of(bytes)}  -\n`, stderr: "" });
  });

  test.runIf(rootTestsWanted)("reaches a command of another user", async () => {
    const user = new TestUser();
    onTestFinished(() => user.remove());
    const result = await only(sh(mesh(), "a", "id -un; cat /dev/stdin", { stdin: "héllo", user: user.name }));
    expect(result.stdout).toBe(`${user.name}\nhéllo`);
  });

  test("is stored encrypted for a sensitive job, which a token with a scope can repeat and retry", async () => {
    const token = await mesh().client.tokens.createApi({
      name: "pipe",
      role: "operator",
      scope: { functions: ["cmd.run"] },
    });
    const scoped = await connect({ dir: mesh().dir, token });
    onTestFinished(() => scoped.close());
    const [secret, gate] = [randomBytes(16).toString("hex"), new Marker(mesh())];
    const options = { args: [`test -e ${gate.path} && cat`], sensitive: true, requestId: "secret" };
    const publish = (stdin: string) => scoped.run("a", "cmd.run", { ...options, stdin });
    const { job, status } = await only(publish(secret));
    expect([status, await publish(secret).id]).toEqual(["failed", job]);
    await expect(publish("other").id).rejects.toMatchObject({ reason: "request_id_reused" });
    gate.open();
    expect((await only(scoped.retry(job))).stdout).toBe(secret);
    expect(await storedFilesWith(mesh(), secret)).toEqual([]);
    await only(scoped.run("a", "cmd.run", { args: ["true"], stdin: secret }));
    expect(await storedFilesWith(mesh(), secret), "a plain job's input is found").toHaveLength(1);
  });

  test("starts nothing if the input breaks off, or arrives damaged", async () => {
    const ran = new Marker(mesh());
    async function* broken() {
      yield "half";
      throw new Error("the disk failed");
    }
    await expect(sh(mesh(), "a", ran.add(), { stdin: broken() }).id).rejects.toThrow("cannot read the input: the disk");
    const sha256 = await mesh().client.upload(Buffer.from("whole"));
    writeFileSync(contentPath(mesh(), sha256), "wh0le");
    const result = await only(sh(mesh(), "a", ran.add(), { stdin: "whole" }));
    expect([result.reason, ran.lines]).toEqual(["cannot_start", []]);
  });

  test("is refused by a function that takes none, before the pipe is read", async () => {
    const { stdout, stderr } = await shell("echo kept | { $MUSTER run a test.ping --stdin; echo $?; cat; }").finished;
    expect([stdout, stderr]).toEqual(["2\nkept\n", expect.stringContaining("test.ping takes no standard input")]);
  });

  test("is suggested at a terminal, if input is piped without it", async () => {
    const line = "echo x | $MUSTER exec a -- cat";
    const [seen, scripted] = await Promise.all([shell(line, { inTerminal: true }).finished, shell(line).finished]);
    expect([seen.stdout, scripted.stderr]).toEqual([expect.stringContaining("add --stdin"), ""]);
  });
});

test("the input and --ok-exit hold when the agent is killed before the command has read anything", async () => {
  const agent = await mesh().startAgent("crash");
  const [started, gate] = [new Marker(mesh()), new Marker(mesh())];
  const script = `${started.add()}; ${gate.wait}; wc -c; exit 3`;
  const job = sh(mesh(), "crash", script, { stdin: Buffer.alloc(1_000_000), okExitCodes: [3] });
  await started.untilLines();
  expect(existsSync(join(mesh().agentDir("crash"), "journal/runs", await job.id, "scratch-stdin"))).toBe(false);
  await agent.stop("SIGKILL");
  gate.open();
  await mesh().startAgent("crash");
  expect(await only(job)).toMatchObject({ status: "succeeded", exitCode: 3, stdout: "1000000\n" });
});

test("--ok-exit decides the status, and so whether a rollout goes on", async () => {
  const script = "case $MUSTER_MEMBER_ID in a) exit 1;; esac";
  const { stdout } = await mesh().muster("sh", "L@a,box", "--ok-exit", "1,2", "--batch", "1", "--json", script);
  expect(jsonLines(stdout)).toMatchObject([
    { agent: "a", status: "succeeded", exitCode: 1 },
    { agent: "box", status: "failed", reason: "exit_code", exitCode: 0 },
  ]);
  const refused = mesh().client.run("a", "test.ping", { okExitCodes: [1] });
  await expect(refused.id).rejects.toThrow("test.ping does not end with an exit code");
});

test("--raw passes on both streams and the exit code, and runs nothing for more than one member", async () => {
  const ran = new Marker(mesh());
  const [one, many, absent] = await Promise.all([
    mesh().muster("sh", "box", "--raw", "printf 'a\\033[1m\\r'; printf b >&2; exit 7"),
    mesh().muster("sh", "L@a,box", "--raw", ran.add()),
    mesh().muster("exec", "a", "--raw", "--", "/no/such"),
  ]);
  expect(one).toEqual({ code: 7, stdout: "a\x1b[1m\r", stderr: "b" });
  expect([many.code, many.stderr, ran.lines]).toEqual([2, expect.stringContaining("its target matches 2"), []]);
  expect(absent).toEqual({ code: 255, stdout: "", stderr: expect.stringContaining("cannot run /no/such") });
});

test("--follow says that output is being dropped while the command still runs", async () => {
  const gate = new Marker(mesh());
  // The limit falls inside a character.
  const script = `echo; yes "$(printf '%4000s' | sed 's/ /€/g')" | head -c 17000000; ${gate.wait}`;
  const following = shell(`$MUSTER sh a --follow "$(cat ${file(script)})" > /dev/null`);
  await following.prints(/a: its stdout has reached the limit of 16 MiB/);
  gate.open();
  expect((await following.finished).code).toBe(0);
});

describe("a plain script", () => {
  const script = '\ufeff#!/bin/sh\r\nprintf "%s|" "$@" "$MUSTER_ARG_PATH" "$MUSTER_ARG_LIST"; cat\r\nexit 4\r\n';

  test("gets its arguments as data, and its exit code and output are the result", async () => {
    expect((await mesh().muster("module", "add", file(script), "--name", "plain", "--style", "script")).stderr).toBe(
      "",
    );
    const listed = await dial(mesh(), asAdmin(mesh())).stub("FileService").ListModules({ prefix: "plain" });
    const styles = [listed.modules, await mesh().client.modules.list("plain")].map(([module]) => module?.style);
    expect(styles).toEqual(["MODULE_STYLE_UNSPECIFIED", "MODULE_STYLE_SCRIPT"]);
    const call = { args: ["$(id) *", ""], kwargs: { PATH: "`id`", list: [1, "a"] }, stdin: "in" };
    const results = await mesh().client.run("L@a,box", "plain", call).results();
    const expected = { status: "failed", reason: "exit_code", exitCode: 4, stdout: '$(id) *||`id`|[1,"a"]|in' };
    expect(results).toMatchObject([expected, expected]);
    for (const kwargs of [{ "a=b": "" }, { a: "", A: "" }, { a: "\0" }] as Record<string, string>[])
      expect((await only(mesh().client.run("a", "plain", { kwargs }))).reason).toBe("invalid_arguments");
  });

  test("has its secrets marked by a comment, as a JavaScript function has by noLog", async () => {
    const javascript = `${file("")}.mjs`;
    writeFileSync(
      javascript,
      `export const marked = { parameters: { name: "text", key: { noLog: true } }, run() {} };
      export const positional = { parameters: { password: "text" }, run() {} };`,
    );
    await Promise.all([
      mesh().muster("module", "add", file("#!/bin/sh\n# no_log: Token\n"), "--name", "marked", "--style", "script"),
      mesh().muster("module", "add", javascript, "--name", "js"),
    ]);
    const modules = await Promise.all(
      ["marked", "js.marked", "js.positional"].map((name) => mesh().client.modules.get(name)),
    );
    expect(modules.map((module) => module?.noLog)).toEqual([{ names: ["token"] }, { names: ["key"] }, null]);
  });

  test("is pointed to --style script when it is added without that, and when it then fails", async () => {
    const added = await mesh().muster("module", "add", file(script), "--name", "unstyled");
    const { error } = await only(mesh().client.run("a", "unstyled"));
    expect([added.stderr, error]).toEqual(Array(2).fill(expect.stringContaining("--style script")));
  });
});

test("a module's results fold into a line, which --only filters and --verbose opens", async () => {
  const module = `#!/bin/sh\n. "$1"\n[ $MUSTER_MEMBER_ID = "$on" ] && c=true\necho '{"changed": '\${c:-false}', "pid": '$$'}'\n`;
  await mesh().muster("module", "add", file(module), "--name", "touchy");
  const [same, changed] = await Promise.all([
    mesh().muster("run", "L@a,box", "touchy", "--async"),
    mesh().muster("run", "L@a,box", "touchy", "on=box", "--only", "failed,changed", "--fail-on-change"),
  ]);
  expect([changed.code, changed.stdout]).toEqual([
    1,
    expect.stringMatching(/^box: changed\n2 succeeded, 1 changed in/),
  ]);
  const id = same.stdout.trim();
  await until("the job to end", async () => (await mesh().client.job(id)).state === "succeeded");
  const [folded, whole, none] = await Promise.all([
    mesh().muster("job", "watch", id, "--fold", "--fail-on-change"),
    mesh().muster("job", "watch", id, "--verbose"),
    mesh().muster("job", "show", id, "--json", "--only", "changed"),
  ]);
  expect([folded.code, folded.stdout]).toEqual([0, expect.stringMatching(/^a, box \(2\): ok\n2 succeeded in/)]);
  expect([whole.stdout, none.stdout]).toEqual([expect.stringContaining('"pid": '), ""]);
});
