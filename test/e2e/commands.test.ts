import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Marker, only, sh, sharedMesh, statuses } from "../support/fixtures.ts";
import { jsonLines, startMuster } from "../support/muster.ts";
import { freePort } from "../support/network.ts";
import { cleanEnv, isRunning } from "../support/process.ts";

const mesh = sharedMesh({ agents: ["a", "b"] });

describe("a command", () => {
  test("gives its exact output, its exit code and its times", async () => {
    const { code, stdout } = await mesh().muster("sh", "a", "--json", "printf 'x\\n\\n'; printf y >&2; exit 3");
    expect(code).toBe(1);
    expect(jsonLines(stdout)).toEqual([
      {
        job: expect.stringMatching(/^[0-9a-f]{20}$/),
        agent: "a",
        status: "failed",
        reason: "exit_code",
        exitCode: 3,
        stdout: "x\n\n",
        stderr: "y",
        startedAt: expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/),
        durationMs: expect.any(Number),
      },
    ]);
  });

  test("has real pipes and an empty stdin", async () => {
    const script = "echo 1 >&2; echo 2 >/dev/stderr; echo 3 >/dev/stdout; cat; test -p /dev/stdout && yes | head -1";
    expect(await only(sh(mesh(), "a", script))).toMatchObject({
      status: "succeeded",
      stdout: "3\ny\n",
      stderr: "1\n2\n",
    });
  });

  test("is not held up by a daemon that it leaves, which lives on and may still write", async () => {
    const [gate, log] = [new Marker(mesh()), new Marker(mesh())];
    const daemon = `(${gate.wait}; head -c 300000 /dev/zero && echo late >&2 && ${log.add("wrote")}) &`;
    expect(await only(sh(mesh(), "a", `${daemon} echo up`))).toMatchObject({ status: "succeeded", stdout: "up\n" });
    gate.open();
    expect(await log.untilLines()).toEqual(["wrote"]);
  });

  test("takes every one of its processes with it when it times out", async () => {
    const pids = new Marker(mesh());
    const script = [
      `sleep 60 & ${pids.add("$!")}`,
      `(setsid sleep 60 & ${pids.add("$!")})`,
      `(env -i sleep 60 & ${pids.add("$!")})`,
      `(trap '' TERM; exec sleep 60) & ${pids.add("$!")}`,
      "echo so far; wait",
    ].join("\n");
    const result = await only(sh(mesh(), "a", script, { timeoutMs: 2000 }));
    expect(result).toMatchObject({ status: "timed_out", stdout: "so far\n", error: "it passed its timeout of 2s" });
    expect(pids.lines).toHaveLength(4);
    expect(pids.lines.map(Number).filter(isRunning)).toEqual([]);
  });

  test("says which signal killed it", async () => {
    expect(await only(sh(mesh(), "a", "kill -9 $$"))).toMatchObject({
      status: "failed",
      exitCode: 137,
      error: "it was killed by SIGKILL",
    });
  });

  test("runs beside others", async () => {
    const gate = new Marker(mesh());
    const waiting = sh(mesh(), "a", gate.wait);
    await waiting.id;
    await only(sh(mesh(), "a", gate.add()));
    expect(await statuses(waiting)).toEqual({ a: "succeeded" });
  });

  test("streams its output before it ends", async () => {
    const gate = new Marker(mesh());
    const client = mesh().spawn("sh", "a", "--follow", `echo first; ${gate.wait}; printf last >&2`);
    await client.prints(/^a \| first$/m);
    gate.open();
    expect((await client.finished).stdout).toMatch(/^a \| first\na ! last\na: succeeded\n1 succeeded in .*\n$/);
  });

  test("starts in the home folder, or in --cwd, with --env and none of the agent's settings", async () => {
    await mesh().agents.get("b")?.stop();
    const agent = startMuster(["agent", "--dir", mesh().agentDir("b")], {
      env: cleanEnv({ MUSTER_JOIN: mesh().joinToken }),
    });
    mesh().agents.set("b", agent);
    await agent.prints(/connected/);
    expect((await only(sh(mesh(), "b", 'pwd; echo "$MUSTER_JOIN"'))).stdout).toBe(`${homedir()}\n\n`);
    const { stdout } = await mesh().muster(
      "sh",
      "--cwd",
      "/usr",
      "b",
      'echo "$PWD $A $B"',
      "--env",
      "A=x=$y",
      "--env",
      "B=0755",
      "--json",
    );
    expect(jsonLines(stdout)[0].stdout).toBe("/usr x=$y 0755\n");
    expect((await only(sh(mesh(), "b", "pwd", { cwd: "/nowhere" }))).error).toBe(
      "cannot start in /nowhere: no such folder",
    );
  });

  test("gets its arguments untouched through exec", async () => {
    const words = ["$(id)", "a b", "", "--json", "x=1", "é\n"];
    const { stdout } = await mesh().muster("exec", "a", "--json", "--", "printf", "[%s]", ...words);
    expect(jsonLines(stdout)[0].stdout).toBe(words.map((word) => `[${word}]`).join(""));
  });

  test("may be longer than the kernel takes in one argument", async () => {
    expect((await only(sh(mesh(), "a", `: ${"x".repeat(900_000)}; echo ok`))).stdout).toBe("ok\n");
  });

  test("keeps output exact that is not UTF-8, or is split inside a character", async () => {
    const split = await only(
      sh(mesh(), "a", "printf '\\357\\273\\277\\342\\202'; sleep 0.3; printf '\\254'; printf '\\377a' >&2"),
    );
    expect(split).toMatchObject({ stdout: "\ufeff€", stderrBase64: Buffer.from([0xff, 0x61]).toString("base64") });
    expect((await only(sh(mesh(), "a", "yes €€ | head -n 200000"))).stdout === "€€\n".repeat(200_000)).toBe(true);
  });
});

describe("the built-in functions", () => {
  const call = async (...words: string[]) => jsonLines((await mesh().muster("run", "a", "--json", ...words)).stdout)[0];

  test("are all there", async () => {
    expect((await call("sys.functions")).value).toEqual([
      ...[
        "agent.install",
        "agent.upgrade",
        "cmd.exec",
        "cmd.run",
        "cmd.script",
        "context.reset",
        "facts.get",
        "facts.refresh",
        "file.pull",
        "file.push",
        "file.read",
        "file.stat",
        "file.write",
      ],
      ...[
        "job.running",
        "playbook.command",
        "playbook.module",
        "playbook.put",
        "playbook.reset",
        "sys.doc",
        "sys.functions",
        "test.echo",
        "test.ping",
        "test.sleep",
      ],
    ]);
    expect((await call("sys.doc", "cmd.run")).value).toMatch(/^cmd\.run COMMAND \[shell=TEXT\]\n/);
  });

  test("return values as they were typed", async () => {
    expect((await call("test.ping")).value).toBe(true);
    for (const text of ["0755", "1.10", "no", "a=b", ""]) expect((await call("test.echo", text)).value).toBe(text);
    expect((await call("cmd.run", "A=1 printenv A")).stdout).toBe("1\n");
    const nested = { a: [1, null, { b: false }], "": "x" };
    expect((await only(mesh().client.run("a", "test.echo", { kwargs: { text: nested } }))).value).toEqual(nested);
    expect((await only(mesh().client.run("a", "test.echo", { args: ["é".repeat(400_000)] }))).value).toHaveLength(
      400_000,
    );
  });

  test("write, look at and read a file", async () => {
    const path = join(mesh().root, "note");
    expect((await call("file.write", path, "content=1.10", "mode=0640")).value).toMatchObject({ changed: true });
    expect((await call("file.write", path, "1.10")).value).toMatchObject({ changed: false });
    expect((await call("file.stat", path)).value).toMatchObject({ exists: true, type: "file", size: 4, mode: "0640" });
    expect((await call("file.read", path)).value).toBe("1.10");
    expect((await call("file.stat", `${path}/x`)).value).toEqual({ exists: false });
    expect((await call("file.read", "/dev/zero")).error).toBe("cannot read /dev/zero: it is not a regular file");
  });

  test("run a local script, however it was saved", async () => {
    const path = join(mesh().root, "script");
    writeFileSync(path, '\ufeff#!/usr/bin/env sh\r\n\r\necho "$1|$2"\r\n');
    expect(await call("cmd.script", path, "--", "a b", "x=1")).toMatchObject({
      status: "succeeded",
      stdout: "a b|x=1\n",
    });
  });

  test("list what is running", async () => {
    const sleeper = mesh().client.run("a", "test.sleep", { args: ["60"] });
    const job = await sleeper.id;
    await expect
      .poll(async () => (await call("job.running")).value, { timeout: 20_000 })
      .toMatchObject([{ job, function: "test.sleep" }]);
    await sleeper.cancel();
    expect(await statuses(sleeper)).toEqual({ a: "cancelled" });
  });

  test.each([
    [["test.pong"], "there is no function test.pong (did you mean test.ping?)"],
    [["ping"], "there is no function ping (did you mean test.ping?)"],
    [["test.sleep"], "length is missing; usage: test.sleep LENGTH"],
    [["test.sleep", "soon"], /^length is wrong: "soon" is not a duration.*; usage: test.sleep LENGTH$/],
    [["cmd.run", "ls", "shel=sh"], /^there is no parameter "shel" \(did you mean shell\?\); usage: cmd.run COMMAND/],
    [["cmd.run", "ls", "/"], /^too many arguments: 2, and it takes 1; usage/],
    [["cmd.exec", "no-such-program"], "cannot run no-such-program: no such file or directory"],
    [["facts.get", "os_famly"], 'there is no fact "os_famly" (did you mean os_family?)'],
  ])("fail clearly for %j", async (words, error) => {
    const result = await call(...words);
    expect(result.status).toBe("failed");
    expect(result.error).toMatch(error);
  });
});

describe("the muster command", () => {
  test("prints each result as it arrives, then one summary line", async () => {
    const gate = new Marker(mesh());
    const client = mesh().spawn("sh", "*", `[ $MUSTER_MEMBER_ID = a ] || ${gate.wait}; echo hi`);
    await client.prints(/^a: succeeded\n {2}hi\n$/);
    gate.open();
    expect(await client.finished).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/b: succeeded\n {2}hi\n2 succeeded in \S+ \(job \w+\)\n$/),
    });
  });

  test("gives the same lines to run, job watch and job show", async () => {
    const live = await mesh().muster("sh", "*", "--json", "echo $MUSTER_MEMBER_ID; [ $MUSTER_MEMBER_ID = a ]");
    const { job } = jsonLines(live.stdout)[0];
    expect(await mesh().muster("job", "watch", job, "--json")).toEqual(live);
    expect(await mesh().muster("job", "show", job, "--json")).toEqual({ ...live, code: 0 });
  });

  test("leaves a job running with --async, or when it is killed, for any number of watchers", async () => {
    const [gate, log] = [new Marker(mesh()), new Marker(mesh())];
    const killed = mesh().spawn("sh", "a", `${log.add("$MUSTER_JOB_ID")}; ${gate.wait}`);
    const [orphan = ""] = await log.untilLines();
    await killed.stop("SIGKILL");
    const { stdout: id } = await mesh().muster("sh", "b", "--async", gate.wait);
    expect(id).toMatch(/^[0-9a-f]{20}\n$/);
    expect((await mesh().muster("job", "show", orphan)).stdout).toMatch(/^a: running$/m);

    const watchers = [orphan, id.trim()].flatMap((job) =>
      Array.from({ length: 20 }, () => only(mesh().client.watch(job))),
    );
    gate.open();
    expect((await Promise.all(watchers)).map(({ status }) => status)).toEqual(Array(40).fill("succeeded"));
  });

  test("runs nothing with --dry-run, and warns of unknown ids", async () => {
    const log = new Marker(mesh());
    const before = (await mesh().client.jobs({ limit: 1 })).jobs;
    const { code, stdout, stderr } = await mesh().muster("sh", "L@a,b,zed", "--dry-run", log.add());
    expect({ code, stdout }).toEqual({ code: 0, stdout: "a\nb\n" });
    expect(stderr).toContain("no member has the id zed");
    expect((await mesh().client.jobs({ limit: 1 })).jobs).toEqual(before);
  });

  test("runs once for one request id, and refuses it for something else", async () => {
    const log = new Marker(mesh());
    const tries = await Promise.all(
      [1, 2, 3].map(() => mesh().muster("sh", "a", "--json", "--request-id", "once", log.add())),
    );
    expect(new Set(tries.map(({ stdout }) => stdout)).size).toBe(1);
    expect(log.lines).toEqual(["a"]);
    expect(await mesh().muster("sh", "a", "--request-id", "once", "true")).toMatchObject({
      code: 3,
      stderr: expect.stringContaining("already used for something else"),
    });
  });

  test("filters and pages its list of jobs", async () => {
    const ids: string[] = [];
    for (const key of ["os", "none", "os", "os", "os"])
      ids.unshift((await only(mesh().client.run("a", "facts.get", { args: [key] }))).job);
    const list = (...more: string[]) =>
      mesh().muster(
        "job",
        "list",
        "--json",
        "--function",
        "facts.get",
        "--state",
        "succeeded",
        "--limit",
        "3",
        ...more,
      );
    const first = await list();
    const second = await list("--page", /--page (\S+)/.exec(first.stderr)?.[1] ?? "");
    expect(jsonLines(first.stdout + second.stdout).map(({ id }) => id)).toEqual(ids.toSpliced(3, 1));
    expect(second.stderr).toBe("");
  });

  test.each([
    [["run", "web* and", "test.ping"], /position 6/],
    [["run", "nobody", "test.ping"], /the target "nobody" matches no member/],
    [["run", "a"], /missing required argument 'function'/],
    [["sh", "a", "ls", "/"], /put each in quotes/],
    [["sh", "a", "true", "--timeout", "soon"], /"soon" is not a duration/],
    [["sh", "a", "true", "--timeout", "0"], /must be above 0/],
    [["sh", "a", "true", "--max-failures", "1"], /needs a batch size/],
    [["sh", "a", "true", "--batch", "101%"], /at most 100%/],
    [["sh", "a", "true", "--env", "A"], /KEY=VALUE/],
    [["run", "a", "file.stat", "path:=nope"], /not JSON/],
    [["job", "show", "0".repeat(20)], /there is no job/],
    [["jbo"], /Did you mean job/],
  ])("exits with 2 for %j", async (words, message) => {
    expect(await mesh().muster(...words)).toEqual({ code: 2, stdout: "", stderr: expect.stringMatching(message) });
  });

  test("exits with 3 when the mesh cannot be reached, or refuses", async () => {
    const run = (env: NodeJS.ProcessEnv) =>
      startMuster(["run", "*", "test.ping"], { env: cleanEnv({ MUSTER_DIR: mesh().dir, ...env }) }).finished;
    const port = await freePort();
    expect(await run({ MUSTER_SERVER: `127.0.0.1:${port}` })).toMatchObject({
      code: 3,
      stderr: `muster: cannot reach the mesh at 127.0.0.1:${port}: connect ECONNREFUSED 127.0.0.1:${port}\n`,
    });
    expect(await run({ MUSTER_TOKEN: "wrong" })).toMatchObject({
      code: 3,
      stderr: expect.stringContaining("the token is unknown"),
    });
    expect(await run({ MUSTER_DIR: mesh().root })).toMatchObject({
      code: 3,
      stderr: expect.stringContaining("client.json"),
    });
  });
});
