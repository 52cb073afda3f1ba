import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** Polls until `probe` gives something truthy without throwing, and returns that. */
export async function until<Value>(
  what: string,
  probe: () => Value | Promise<Value>,
  timeoutMs = 45_000,
): Promise<NonNullable<Value>> {
  const deadline = performance.now() + timeoutMs;
  for (let cause: unknown; ; await sleep(25)) {
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    if (performance.now() > deadline) throw new Error(`gave up waiting for ${what}`, { cause });
  }
}

/** Zombies do not count: in a container nothing may be reaping them. */
export function isRunning(pid: number): boolean {
  try {
    return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

export function residentBytes(pid: number): number {
  return Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) * 1024;
}

/** The environment without anything that points at the developer's own mesh, or that slows each start of Node. */
export function cleanEnv(extra: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(
    ([name]) => !/^(MUSTER_|NO_COLOR$|NODE_EXTRA_CA_CERTS$|OTEL_|TRACEPARENT$|FORCE_COLOR$)/.test(name),
  );
  return { ...Object.fromEntries(kept), ...extra };
}

export interface Finished {
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** A child process whose output is collected. The kernel ends it if the test's own process dies. */
export class Process {
  stdout = "";
  stderr = "";
  readonly child: ChildProcess;
  readonly finished: Promise<Finished>;

  constructor(program: string, args: readonly string[], options: SpawnOptions = {}) {
    this.child = spawn("setpriv", ["--pdeathsig", "KILL", "--", program, ...args], {
      stdio: ["ignore", "pipe", "pipe"],
      env: cleanEnv(),
      ...options,
    });
    for (const stream of ["stdout", "stderr"] as const) {
      this.child[stream]?.setEncoding("utf8").on("data", (text: string) => {
        this[stream] += text;
      });
    }
    this.finished = new Promise((resolve, reject) => {
      this.child
        .once("error", reject)
        .once("close", (code) => resolve({ code, stdout: this.stdout, stderr: this.stderr }));
    });
  }

  get pid(): number {
    if (this.child.pid === undefined) throw new Error("the process did not start");
    return this.child.pid;
  }

  get running(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  signal(name: NodeJS.Signals): void {
    if (this.child.pid !== undefined) this.child.kill(name);
  }

  stop(name: NodeJS.Signals = "SIGTERM"): Promise<Finished> {
    this.signal(name);
    this.signal("SIGCONT");
    return this.finished;
  }

  /** Waits for something on either stream. Fails at once if the process ends without it. */
  async prints(pattern: RegExp, timeoutMs?: number): Promise<void> {
    let ended = false;
    this.finished.then(() => {
      ended = true;
    });
    const seen = (): boolean => pattern.test(this.stdout) || pattern.test(this.stderr);
    await until(`${pattern}`, () => seen() || ended, timeoutMs).catch(() => {});
    if (!seen()) throw new Error(`never printed ${pattern}:\n${this.stdout}${this.stderr}`);
  }
}

export function runToEnd(program: string, args: readonly string[], options?: SpawnOptions): Promise<Finished> {
  return new Process(program, args, options).finished;
}
