import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pino } from "pino";
import { onTestFinished, vi } from "vitest";
import type { Hop } from "../../packages/agent/src/contexts/hop.ts";
import { ContextPool, type PoolOptions } from "../../packages/agent/src/contexts/pool.ts";
import type { HostedRun } from "../../packages/agent/src/host/hosted-run.ts";
import { LeasedContext } from "../../packages/agent/src/host/leased-context.ts";
import { Supervisors } from "../../packages/agent/src/supervisor/supervisors.ts";
import { scratchDir } from "./muster.ts";
import { until } from "./process.ts";
import type { Sshd } from "./sshd.ts";

export const never = new AbortController().signal;

export function sshHop({ host, port, user, identityFile, knownHostsFile }: Sshd, changes: object = {}): Hop {
  return { method: "ssh", name: "far", host, port, user, identityFile, knownHostsFile, ...changes };
}

export function boxHop(container = "box", changes: object = {}): Hop {
  return { method: "docker", name: container, container, ...changes };
}

/** Stands in for `docker exec` and `podman exec`: it notes its arguments, and runs the command on this machine. */
const engine = `printf '%s\\n' "$@" > "$0.args"
while [ "$1" != -- ]; do shift; done
[ "$2" != absent ] || { echo "Error response from daemon: No such container: $2" >&2; exit 1; }
shift 2
exec "$@"`;

/** A pool, a supervisor and a folder, which last for one test. */
export class Gateway {
  readonly dir = scratchDir();
  readonly pool: ContextPool;
  readonly supervisors = this.newSupervisors();

  constructor(options: Partial<PoolOptions> = {}) {
    this.pool = new ContextPool({ maxOpen: 100, idleMs: 600_000, log: pino({ enabled: false }), ...options });
    mkdirSync(join(this.dir, "bin"));
    for (const name of ["docker", "podman"]) this.addProgram(name, engine);
    // The system's Python comes before any version manager's, which is slow to start.
    vi.stubEnv("PATH", [join(this.dir, "bin"), "/usr/bin", process.env.PATH].join(delimiter));
    onTestFinished(() => {
      this.pool.close();
      vi.unstubAllEnvs();
      rmSync(this.dir, { recursive: true, force: true });
    });
  }

  newSupervisors(): Supervisors {
    const supervisors = new Supervisors(join(process.cwd(), "dist", "supervisor.js"), this.dir);
    onTestFinished(() => supervisors.close());
    return supervisors;
  }

  /** Puts a shell script on PATH. */
  addProgram(name: string, script: string): string {
    const path = join(this.dir, "bin", name);
    writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    return path;
  }

  /** Holds a context for one run. */
  async begin(hops: readonly Hop[], options: Partial<Pick<HostedRun, "cwd" | "env">> & { timeoutMs?: number } = {}) {
    const { cwd = "", env = {}, timeoutMs } = options;
    const dir = mkdtempSync(join(this.dir, "run-"));
    const stop = new AbortController();
    const watcher = { dir, signal: stop.signal, onOutput() {} };
    const leased = new LeasedContext(hops, await this.pool.lease(hops, stop.signal));
    const host = leased.hostFor({
      ...watcher,
      cwd,
      env,
      supervise: (command) => this.supervisors.run({ ...command, elapsedMs: 0, timeoutMs }, watcher),
    });
    const output = (name = "stdout"): string =>
      existsSync(join(dir, name)) ? readFileSync(join(dir, name), "utf8") : "";
    return {
      leased,
      host,
      stop,
      watcher,
      output,
      sh: (script: string) => host.spawn(["/bin/sh", "-c", script]),
      /** Waits for the command to have printed so many pids. */
      pids: (count = 1) =>
        until(`${count} pids`, () => {
          const pids = output().match(/\d+(?=\s)/g) ?? [];
          return pids.length >= count ? pids.map(Number) : undefined;
        }),
    };
  }

  /** Runs a script to its end, as a run of its own. */
  async sh(hops: readonly Hop[], script: string, options?: Parameters<Gateway["begin"]>[1]) {
    const run = await this.begin(hops, options);
    const exit = await run.sh(script).finally(() => run.leased.release());
    return { ...exit, stdout: run.output(), stderr: run.output("stderr") };
  }

  /** The pid of a context's Python. */
  async pidOf(hops: readonly Hop[]): Promise<number> {
    const pid = Number((await this.sh(hops, "echo $PPID")).stdout);
    if (!(pid > 1)) throw new Error("the context did not give its pid");
    return pid;
  }
}
