// Each write between an agent and its supervisor is made to fail in turn. test/faults/full-disk.test.ts has whole disks
// fail.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, linkSync, mkdirSync, mkdtempSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import type { Command } from "../../packages/agent/src/supervisor/messages.ts";
import { readRecord, writeRecord } from "../../packages/agent/src/supervisor/process-record.ts";
import { identify, isAlive, type ProcessId } from "../../packages/agent/src/supervisor/process-table.ts";
import { Supervisors } from "../../packages/agent/src/supervisor/supervisors.ts";
import { Gateway } from "../support/contexts.ts";
import { isRunning, until } from "../support/process.ts";
import { uses } from "../support/programs.ts";

await uses("python3");

const supervisorPath = join(process.cwd(), "dist/supervisor.js");

function newRun() {
  const gateway = new Gateway();
  const dir = mkdtempSync(join(gateway.dir, "run-"));
  const stop = new AbortController();
  const watcher = { dir, signal: stop.signal, onOutput() {} };
  const [started, gate, record] = ["started", "gate", "process.json"].map((name) => join(dir, name));
  const command = (last: string, more: Partial<Command> = {}): Command => ({
    argv: ["sh", "-c", `touch ${started}; until [ -e ${gate} ] || [ ! -d ${dir} ]; do sleep 0.05; done; ${last}`],
    cwd: "/",
    env: {},
    elapsedMs: 0,
    ...more,
  });
  return {
    gateway,
    watcher,
    stop,
    command,
    start: (...args: Parameters<typeof command>) => gateway.supervisors.run(command(...args), watcher),
    hasStarted: () => existsSync(started),
    untilStarted: () => until("it to start", () => existsSync(started) && readRecord(dir)?.process),
    open: () => writeFileSync(gate, ""),
    /** A link to itself can be neither found nor made, even by root. */
    block: (name: string) => symlinkSync(name, join(dir, name)),
    /** Returns what mends it. Each is one rename, since a supervisor that finds no record stops trying to save it. */
    blockRecord() {
      linkSync(record, `${record}.kept`);
      symlinkSync(record, `${record}.loop`);
      renameSync(`${record}.loop`, record);
      return () => renameSync(`${record}.kept`, record);
    },
  };
}

describe("a write that fails", () => {
  const become = { hop: { method: "user", name: "me", user: userInfo().username } } as const;

  test("of the claim fails the run unstarted", async () => {
    const run = newRun();
    const exit = run.start("true");
    run.blockRecord();
    expect((await exit).error).toMatch(/^the agent cannot record the command, so it did not start: /);
    expect(run.hasStarted()).toBe(false);
  });

  test("of the pipes fails the run unstarted", async () => {
    const run = newRun();
    const supervisors = new Supervisors(supervisorPath, "/proc/none");
    onTestFinished(() => supervisors.close());
    expect((await supervisors.run(run.command("true"), run.watcher)).error).toMatch(/^cannot run sh: /);
    expect(run.hasStarted()).toBe(false);
  });

  test("of the exit keeps the code, and the supervisor stays until it has saved it", async () => {
    const run = newRun();
    const exit = run.start("exit 3");
    await run.untilStarted();
    const supervisor = readRecord(run.watcher.dir)?.supervisor as ProcessId;
    const restore = run.blockRecord();
    run.open();
    expect(await exit).toMatchObject({ code: 3 });
    run.gateway.supervisors.close();
    restore();
    await until("the supervisor to go", () => !isAlive(supervisor));
    expect(readRecord(run.watcher.dir)?.exit).toMatchObject({ code: 3 });
  });

  test("of the output and of what was returned keeps the code", async () => {
    const run = newRun();
    run.block("stdout");
    mkdirSync(join(run.watcher.dir, "returned.json"));
    const returnPath = join(run.watcher.dir, "scratch");
    run.open();
    expect(await run.start(`echo lost; echo {} > ${returnPath}; exit 3`, { returnPath })).toMatchObject({
      code: 3,
      truncated: true,
      error: expect.stringContaining("could not keep what it returned"),
    });
  });

  test.each([
    ["a command", {}],
    ["a command in a context", { become }],
  ])("of the record and of the stop mark lets the next agent stop %s", async (_, more) => {
    const run = newRun();
    void run.start("true", more);
    await run.untilStarted();
    run.gateway.supervisors.close();
    const exit = run.gateway.newSupervisors().adopt(run.watcher);
    run.blockRecord();
    run.block("stop");
    run.stop.abort();
    expect(await exit).toMatchObject({ stopped: "request", code: 143 });
  });

  test("of the stop mark still stops a command that has not been claimed yet", async () => {
    const run = newRun();
    run.block("stop");
    const exit = run.start("true");
    run.stop.abort();
    expect(await exit).toMatchObject({ stopped: "request" });
    expect(isRunning(readRecord(run.watcher.dir)?.process?.pid ?? 0)).toBe(false);
  });

  test("of the record does not hold off the timeout", async () => {
    const run = newRun();
    const record = join(run.watcher.dir, "process.json");
    const argv = ["sh", "-c", `rm ${record}; mkdir ${record}; sleep 60`];
    expect(await run.start("", { argv, timeoutMs: 2000 })).toMatchObject({ stopped: "timeout" });
  });
});

test("an error too long for the record is cut, and the run still ends", async () => {
  const run = newRun();
  expect((await run.start("", { argv: ["\x01".repeat(300)], cwd: "/" })).error).toMatch(/^cannot run /);
  expect(readRecord(run.watcher.dir)?.exit).toBeDefined();
});

describe("a supervisor of another release", () => {
  function startSupervisor(dir: string) {
    const child = spawn(process.execPath, [supervisorPath, dir], { stdio: ["ignore", "ignore", "ignore", "ipc"] });
    onTestFinished(() => void child.kill("SIGKILL"));
    const record = { supervisor: identify(child.pid) as ProcessId, marker: dir };
    writeRecord(dir, record, "wx");
    return { child, record };
  }

  test("serves an agent that names no version", async () => {
    const run = newRun();
    const { dir } = run.watcher;
    const { child, record } = startSupervisor(dir);
    run.open();
    child.send({ ...run.command("exit 3"), dir, record });
    expect(await until("the exit", () => readRecord(dir)?.exit)).toMatchObject({ code: 3 });
  });

  test("starts nothing for an agent of a later version", async () => {
    const run = newRun();
    const { dir } = run.watcher;
    const { child, record } = startSupervisor(dir);
    child.send({ version: 1000, assignment: { ...run.command("true"), dir, record } });
    await once(child, "exit");
    expect([readRecord(dir), run.hasStarted()]).toEqual([record, false]);
  });

  test("that has gone from the package fails the run unstarted, and says what to do", async () => {
    const run = newRun();
    const supervisors = new Supervisors(join(run.gateway.dir, "absent.js"), run.gateway.dir);
    onTestFinished(() => supervisors.close());
    expect((await supervisors.run(run.command("true"), run.watcher)).error).toMatch(
      /did not start.*restart the agent$/,
    );
  });
});
