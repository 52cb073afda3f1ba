import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { program, uses } from "../../../../test/support/programs.ts";

await uses("python3");

const script = `
import threading, time
from muster_context.workers import MAX_IDLE_THREADS, ThreadPool

pool = ThreadPool()

def run_together(count):
    barrier, threads = threading.Barrier(count + 1), set()
    for _ in range(count):
        pool.start(lambda: (threads.add(threading.current_thread()), barrier.wait()))
    barrier.wait()
    return threads

first = run_together(40)
while threading.active_count() > 1 + MAX_IDLE_THREADS:
    time.sleep(0.01)
print(len(first), threading.active_count() - 1, run_together(MAX_IDLE_THREADS) <= first)
`;

test("a context starts every task at once, keeps 16 idle threads, and uses them again", async () => {
  const options = { cwd: join(import.meta.dirname, "../../python"), encoding: "utf8", timeout: 20_000 } as const;
  expect(execFileSync(await program("python3"), ["-B", "-c", script], options)).toBe("40 16 True\n");
});
