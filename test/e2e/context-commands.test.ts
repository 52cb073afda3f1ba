import { existsSync, mkdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { limits } from "@muster/protocol";
import { describe, expect, test, vi } from "vitest";
import { ContextLost } from "../../packages/agent/src/contexts/wire/errors.ts";
import { Facts } from "../../packages/agent/src/facts/facts.ts";
import { rootTestsWanted } from "../support/as-root.ts";
import { boxHop, Gateway } from "../support/contexts.ts";
import { isRunning, until } from "../support/process.ts";
import { uses } from "../support/programs.ts";

await uses("python3");

const box = [boxHop()];

test("gives a command real pipes, no input, a session, and the run's folder and environment", async () => {
  const gateway = new Gateway();
  vi.stubEnv("MUSTER_TOKEN", "the agent's own");
  const script = `cat; pwd; echo "$A$MUSTER_TOKEN"; echo e >/dev/stderr; [ $(cut -d' ' -f6 /proc/$$/stat) = $$ ] && exit 7`;
  expect(await gateway.sh(box, script, { cwd: gateway.dir, env: { A: "a'\n" } })).toEqual({
    code: 7,
    truncated: false,
    outputBytes: gateway.dir.length + 7,
    stdout: `${gateway.dir}\na'\n\n`,
    stderr: "e\n",
  });
});

test("says why a command did not start or did not end well", async () => {
  const gateway = new Gateway();
  const { host } = await gateway.begin(box);
  expect(await host.spawn(["no-such-program"])).toEqual({
    reason: "cannot_start",
    error: "cannot run no-such-program: no such file or directory",
  });
  await expect(host.spawn(["a\0"])).rejects.toThrow("NUL");
  await expect(gateway.sh(box, "", { cwd: "/no/where" })).rejects.toThrow("cannot start in /no/where: no such folder");
  expect(await gateway.sh(box, "kill -9 $$")).toMatchObject({ code: 137, error: "it was killed by SIGKILL" });
  writeFileSync(join(gateway.dir, "bare"), "exit 4", { mode: 0o700 });
  expect(await host.spawn([join(gateway.dir, "bare")])).toMatchObject({ code: 4 });
});

test("keeps output up to the limit, and the exit code past it or on a full disk", async () => {
  const gateway = new Gateway();
  const flood = await gateway.sh(box, `head -c ${limits.runOutputBytes + 100_000} /dev/zero; exit 3`);
  expect([flood.code, flood.truncated, flood.stdout.length]).toEqual([3, true, limits.runOutputBytes]);

  const run = await gateway.begin(box);
  symlinkSync("/dev/full", join(run.watcher.dir, "stdout"));
  expect(await run.sh("seq 100000; exit 9")).toMatchObject({
    code: 9,
    truncated: true,
    error: "the agent could not keep all the output: no space left on device",
  });
});

test("a daemon neither holds up the result nor dies, even when the context closes", async () => {
  const gateway = new Gateway();
  const python = await gateway.pidOf(box);
  const daemon = "until [ -e go ] || [ ! -d $PWD ]; do sleep 0.05; done; seq 100000 && touch done";
  expect(await gateway.sh(box, `(${daemon}) & echo up`, { cwd: gateway.dir })).toMatchObject({
    code: 0,
    stdout: "up\n",
  });
  gateway.pool.close();
  await until("the context to end", () => !isRunning(python));
  writeFileSync(join(gateway.dir, "go"), "");
  await until("the daemon to write", () => existsSync(join(gateway.dir, "done")));
});

test("stops the whole tree: children, orphans in other sessions, and those that ignore TERM", async () => {
  const run = await new Gateway().begin(box);
  const exit = run.sh(`env -i sleep 60 & echo $!; (setsid sleep 60 & echo $!)
    sh -c 'trap "" TERM; echo $$; exec sleep 60' & wait`);
  const pids = await run.pids(3);
  run.stop.abort();
  expect(await exit).toMatchObject({ stopped: "request", code: 143 });
  expect(pids.filter(isRunning)).toEqual([]);
});

test("stops a shell before its children, so that it never goes on to its next command", async () => {
  const gateway = new Gateway();
  const run = await gateway.begin(box);
  const [started, wentOn] = [join(gateway.dir, "started"), join(gateway.dir, "went-on")];
  const shells = `for i in $(seq 40); do (echo >> ${started}; sleep 600; echo >> ${wentOn}) & done; wait`;
  const ended = run.sh(shells);
  await until("the shells", () => statSync(started).size === 40);
  run.stop.abort();
  expect([(await ended).stopped, existsSync(wentOn)]).toEqual(["request", false]);
});

test("a context that is cut off loses its runs, ends them, and removes their scratch files", async () => {
  const gateway = new Gateway();
  const run = await gateway.begin([boxHop("outer"), boxHop("inner")]);
  const folder = dirname(await run.host.scratch("file"));
  const exit = run.sh("sleep 60 & echo $$ $!; wait");
  const pids = await run.pids(2);
  gateway.pool.reset([boxHop("outer")]);
  await expect(exit).rejects.toThrow(ContextLost);
  await run.leased.release();
  await until("it to clear up", () => !pids.some(isRunning) && !existsSync(folder));
});

test("scratch is private, and goes with the run whatever was put in it", async () => {
  const run = await new Gateway().begin(box);
  const folder = dirname(await run.host.scratch("file"));
  expect(statSync(folder).mode & 0o777).toBe(0o700);
  await run.sh(`cd ${folder} && mkdir -p a/b && touch a/b/c && chmod 0 a/b a`);
  await run.leased.release();
  expect(existsSync(folder)).toBe(false);
});

test("has the agent's facts, read once until they are refreshed", async () => {
  const gateway = new Gateway();
  const [first, second] = [await gateway.begin(box), await gateway.begin(box)];
  const own = (await Facts.load(undefined)).values;
  const { description } = first.leased.member;
  expect(first.leased.facts).toEqual({
    ...own,
    uptime: expect.any(Number),
    disks: expect.objectContaining({
      "/": {
        ...own.disks["/"],
        used: expect.any(Number),
        available: expect.any(Number),
        used_percent: expect.any(Number),
        inodes_used_percent: expect.any(Number),
      },
    }),
    cpu_model: expect.any(String),
    num_cpus: expect.any(Number),
    mem_total: expect.any(Number),
  });
  expect(second.leased.member.description).toBe(description);
  await second.leased.refreshFacts();
  expect(first.leased.member.description).not.toBe(description);
});

test("imports nothing from the far side's working folder or PYTHONPATH", async () => {
  const gateway = new Gateway();
  const planted = join(gateway.dir, "planted");
  mkdirSync(planted);
  for (const name of ["json", "sitecustomize"]) writeFileSync(join(planted, `${name}.py`), "import os; os._exit(1)");
  const python = gateway.addProgram("wary", `cd ${planted}; PYTHONPATH=${planted} exec python3 "$@"`);
  expect(await gateway.sh([boxHop("box", { python })], "true")).toMatchObject({ code: 0 });
});

describe.runIf(rootTestsWanted)("without /proc", () => {
  test("stops the command's process group", async () => {
    const gateway = new Gateway();
    const hidden = `mount -t tmpfs none /proc && exec python3 "$@"`;
    const python = gateway.addProgram("blind", `exec unshare --mount sh -c '${hidden}' sh "$@"`);
    const run = await gateway.begin([boxHop("box", { python })]);
    // The shell waits for its child: a zombie that nobody reaps would still count as one of the group.
    const exit = run.sh("sleep 60 & trap wait TERM; [ -e /proc/self ] || echo $$ $!; wait");
    const pids = await run.pids(2);
    run.stop.abort();
    expect(await exit).toMatchObject({ stopped: "request" });
    expect(pids.filter(isRunning)).toEqual([]);
  });
});
