import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { ContextLost } from "../../packages/agent/src/contexts/wire/errors.ts";
import { boxHop, Gateway, never } from "../support/contexts.ts";
import { isRunning, until } from "../support/process.ts";
import { uses } from "../support/programs.ts";

await uses("python3");

const [a, b, c] = [[boxHop("a")], [boxHop("b")], [boxHop("c")]];
const gone = (...pids: number[]) => until(`${pids} to end`, () => !pids.some(isRunning));

/** A hop whose Python starts only once `open` is called. */
function gated(gateway: Gateway) {
  const [gate, pidFile] = [join(gateway.dir, "gate"), join(gateway.dir, "pid")];
  const wait = `until [ -e ${gate} ] || [ ! -d ${gateway.dir} ]; do sleep 0.05; done`;
  const python = gateway.addProgram("slow", `echo $$ > ${pidFile}; ${wait}; exec python3 "$@"`);
  return {
    hops: [boxHop("slow", { python })],
    open: () => writeFileSync(gate, ""),
    pid: () => until("it to start", () => existsSync(pidFile) && Number(readFileSync(pidFile, "utf8"))).then(Number),
  };
}

test("one waiter's abort does not fail the others, and the last one's ends the attempt", async () => {
  const gateway = new Gateway();
  const { hops, open, pid } = gated(gateway);
  const alone = new AbortController();
  const abandoned = gateway.pool.lease(hops, alone.signal);
  const first = await pid();
  alone.abort(new Error("enough"));
  await expect(abandoned).rejects.toThrow("enough");
  await gone(first);

  const impatient = new AbortController();
  const [left, stayed] = [gateway.pool.lease(hops, impatient.signal), gateway.pool.lease(hops, never)];
  impatient.abort(new Error("enough"));
  await expect(left).rejects.toThrow("enough");
  open();
  expect((await stayed).context.description.facts).toHaveProperty("os");
});

test("gives up on a hop that never starts Python", async () => {
  const gateway = new Gateway();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const { hops, pid } = gated(gateway);
  const failed = expect(gateway.pool.lease(hops, never)).rejects.toThrow(/slow \(docker slow\): it timed out/);
  const started = await pid();
  await vi.advanceTimersByTimeAsync(50_000);
  await failed;
  await gone(started);
});

test("closes an idle context and the way to it, but not one in use", async () => {
  const gateway = new Gateway({ idleMs: 50 });
  const [held, idle] = [await gateway.begin(a), await gateway.begin([...b, ...c])];
  const pids = [await gateway.pidOf(b), await gateway.pidOf([...b, ...c])];
  await idle.leased.release();
  await gone(...pids);
  expect(await held.sh("true")).toMatchObject({ code: 0 });
});

test("keeps at most maxOpen, and closes the least recently used", async () => {
  const gateway = new Gateway({ maxOpen: 2 });
  const [pidA, pidB] = [await gateway.pidOf(a), await gateway.pidOf(b)];
  await gateway.pidOf(a);
  await gateway.pidOf(c);
  await gone(pidB);
  expect(await gateway.pidOf(a)).toBe(pidA);
});

test("goes over maxOpen for contexts in use, and trims as they are released", async () => {
  const gateway = new Gateway({ maxOpen: 1 });
  const runs = await Promise.all([a, b, c].map((hops) => gateway.begin(hops)));
  for (const run of runs) expect(await run.sh("true")).toMatchObject({ code: 0 });
  for (const run of runs) await run.leased.release();
  expect([a, b, c].map((hops) => gateway.pool.reset(hops))).toEqual([false, false, true]);
});

test("reset closes a context and those behind it, and close all the rest", async () => {
  const gateway = new Gateway();
  const pids = await Promise.all([a, [...a, ...b]].map((hops) => gateway.pidOf(hops)));
  const other = await gateway.pidOf(b);
  expect([gateway.pool.reset(a), gateway.pool.reset([...a, ...b])]).toEqual([true, false]);
  await gone(...pids);
  expect(await gateway.pidOf(b)).toBe(other);
  gateway.pool.close();
  await gone(other);
  await expect(gateway.pool.lease(a, never)).rejects.toThrow("the agent is stopping");
});

test("renewing gives later runs another context, and closes the old one when its runs end", async () => {
  const gateway = new Gateway();
  const [old, other] = [await gateway.pidOf(a), await gateway.pidOf(b)];
  const underWay = await gateway.begin(a);
  await gateway.pool.renew(a);
  expect(await gateway.pidOf(a)).not.toBe(old);
  expect(await underWay.sh("true")).toMatchObject({ code: 0 });
  await underWay.leased.release();
  await gone(old);
  await gateway.pool.renew([]);
  expect(await gateway.pidOf(b)).toBe(other);
});

test("opens a dead context again, even before its death has been noticed", async () => {
  const gateway = new Gateway();
  const hops = [...a, ...b];
  const [outer, inner] = [await gateway.pidOf(a), await gateway.pidOf(hops)];
  process.kill(outer, "SIGKILL");
  expect(await gateway.pidOf(hops)).not.toBe(inner);
  await gone(inner);
});

test("a link that goes silent loses its run, and is opened again for the next", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const gateway = new Gateway();
  const python = await gateway.pidOf(a);
  const run = await gateway.begin(a);
  const exit = run.sh("echo $$; exec sleep 60").catch((error) => error);
  const pids = await run.pids();
  process.kill(python, "SIGSTOP");
  const next = gateway.pidOf(a);
  vi.advanceTimersByTime(25_000);
  expect(await exit).toEqual(new ContextLost("lost the context (docker a): it was silent for 20 s"));
  expect(await next).not.toBe(python);
  await gone(python, ...pids);
});
