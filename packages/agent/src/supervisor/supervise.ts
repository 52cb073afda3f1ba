import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { Bell, excerpt, reasonOf } from "@muster/protocol";
import { Capture } from "./capture.ts";
import type { Pipes } from "./pipes.ts";
import { type Exit, type ProcessRecord, stopPathOf, writeRecord } from "./process-record.ts";
import { identify } from "./process-table.ts";
import { markerVariable, stopTree } from "./process-tree.ts";

/** What an agent asks of its supervisor. It travels in memory only, as it may hold secrets. */
export interface Assignment {
  readonly dir: string;
  readonly record: ProcessRecord;
  readonly argv: readonly string[];
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  /** How long the run had been going before this command, and its limit from its start. */
  readonly elapsedMs: number;
  readonly timeoutMs?: number | undefined;
}

export interface Surroundings {
  readonly pipes: Pipes;
  /** Rung when a stop file may have appeared. */
  readonly bell: Bell;
  onOutput(): void;
}

/** After the command exits, a helper such as the `tee` of `> >(tee log)` gets this long to pass on its last words. */
const lingerMs = 100;

/** Runs one command to its end, and records how it ended. */
export async function supervise(assignment: Assignment, surroundings: Surroundings): Promise<void> {
  const { dir, argv } = assignment;
  const startedAt = performance.now() - assignment.elapsedMs;
  let record: ProcessRecord = { ...assignment.record, claimed: true };
  writeRecord(dir, record);

  let exit: Exit;
  try {
    exit = existsSync(stopPathOf(dir))
      ? { stopped: "request" }
      : await runCommand(assignment, surroundings, startedAt, (child) => {
          record = { ...record, process: identify(child.pid) };
          writeRecord(dir, record);
        });
  } catch (error) {
    exit = { error: `cannot run ${excerpt(argv[0] ?? "", 200)}: ${excerpt(reasonOf(error), 100)}` };
  }
  writeRecord(dir, { ...record, exit: { durationMs: performance.now() - startedAt, ...exit } });
}

async function runCommand(
  { dir, record, argv: [program = "", ...args], cwd, env, timeoutMs }: Assignment,
  { pipes, bell, onOutput }: Surroundings,
  startedAt: number,
  onSpawn: (child: ChildProcess) => void,
): Promise<Exit> {
  const [out, err] = [pipes.take(), pipes.take()];
  const captures = [
    new Capture(out.readFd, join(dir, "stdout"), onOutput),
    new Capture(err.readFd, join(dir, "stderr"), onOutput),
  ];
  let exit: Exit;
  try {
    let child: ChildProcess;
    try {
      const environment = { ...process.env, ...env, [markerVariable]: record.marker };
      child = spawn(program, args, {
        cwd,
        env: environment,
        stdio: ["ignore", out.writeFd, err.writeFd],
        detached: true,
      });
    } finally {
      closeSync(out.writeFd);
      closeSync(err.writeFd);
    }
    if (child.pid === undefined) throw (await once(child, "error"))[0];
    child.once("exit", bell.ring);
    onSpawn(child);
    exit = await waitOrStop(
      child,
      dir,
      record.marker,
      bell,
      timeoutMs === undefined ? undefined : startedAt + timeoutMs,
    );
    exit = { ...exit, durationMs: performance.now() - startedAt };

    const closed = new Bell();
    Promise.all(captures.map((capture) => capture.closed)).then(closed.ring);
    await closed.wait(undefined, lingerMs);
  } finally {
    for (const capture of captures) capture.finish();
  }
  const error = exit.error ?? captures.map(({ failure }) => failure).find(Boolean);
  return { ...exit, error, truncated: captures.some(({ truncated }) => truncated) };
}

async function waitOrStop(
  child: ChildProcess,
  dir: string,
  marker: string,
  bell: Bell,
  deadline: number | undefined,
): Promise<Exit> {
  const leader = identify(child.pid);
  const code = (): number | undefined =>
    child.exitCode ?? (child.signalCode ? 128 + constants.signals[child.signalCode] : undefined);

  while (code() === undefined) {
    const leftMs = deadline === undefined ? undefined : deadline - performance.now();
    const stopped =
      leftMs !== undefined && leftMs <= 0 ? "timeout" : existsSync(stopPathOf(dir)) ? "request" : undefined;
    if (stopped) {
      const left = await stopTree(leader, marker);
      if (left > 0) return { error: `it was told to stop, but ${left} of its processes could not be killed` };
      while (code() === undefined) await bell.wait();
      return { code: code(), stopped };
    }
    await bell.wait(undefined, leftMs);
  }
  return { code: code(), error: child.signalCode ? `it was killed by ${child.signalCode}` : undefined };
}
