import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { Bell, excerpt, reasonOf } from "@muster/protocol";
import type { Hop } from "../contexts/place.ts";
import { runAsUser } from "./as-user.ts";
import { Capture } from "./capture.ts";
import type { Pipes } from "./pipes.ts";
import {
  abandonedPathOf,
  type Exit,
  neverStarted,
  type ProcessRecord,
  stopPathOf,
  writeRecord,
} from "./process-record.ts";
import { identify } from "./process-table.ts";
import { markerVariable, stopTree } from "./process-tree.ts";

/** What an agent asks of its supervisor. It travels in memory only, as it may hold secrets. */
export interface Assignment {
  readonly dir: string;
  readonly record: ProcessRecord;
  readonly argv: readonly string[];
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  /** To run it as another user: the hop to them, and the scratch folder there that the command may need. */
  readonly become?: { readonly hop: Hop; readonly scratch?: string | undefined } | undefined;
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
  const { dir, argv, become, timeoutMs } = assignment;
  const startedAt = performance.now() - assignment.elapsedMs;
  let record: ProcessRecord = { ...assignment.record, claimed: true };
  writeRecord(dir, record);
  if (existsSync(abandonedPathOf(dir))) return writeRecord(dir, { ...record, exit: neverStarted });

  const deadline = timeoutMs === undefined ? undefined : startedAt + timeoutMs;
  const onSpawn = (pid: number | undefined): void => {
    record = { ...record, process: identify(pid) };
    writeRecord(dir, record);
  };

  let exit: Exit;
  try {
    if (existsSync(stopPathOf(dir))) exit = { stopped: "request" };
    else if (become) exit = await runBecoming(become, assignment, surroundings, deadline, onSpawn);
    else exit = await runCommand(assignment, surroundings, startedAt, deadline, onSpawn);
  } catch (error) {
    exit = { error: `cannot run ${excerpt(argv[0] ?? "", 200)}: ${excerpt(reasonOf(error), 100)}` };
  }
  writeRecord(dir, { ...record, exit: { durationMs: performance.now() - startedAt, ...exit } });
}

function reasonToStop(dir: string, deadline: number | undefined): Exit["stopped"] {
  if (deadline !== undefined && performance.now() >= deadline) return "timeout";
  return existsSync(stopPathOf(dir)) ? "request" : undefined;
}

const msUntil = (deadline: number | undefined): number | undefined => deadline && deadline - performance.now();

async function runBecoming(
  { hop, scratch }: NonNullable<Assignment["become"]>,
  { dir, record: { marker }, argv, cwd, env }: Assignment,
  { bell, onOutput }: Surroundings,
  deadline: number | undefined,
  onSpawn: (pid: number | undefined) => void,
): Promise<Exit> {
  const stop = new AbortController();
  let ended = false;
  const running = runAsUser(hop, { argv, cwd, env, marker, scratch }, { dir, signal: stop.signal, onOutput }, onSpawn);
  const onEnd = (): void => {
    ended = true;
    bell.ring();
  };
  running.then(onEnd, onEnd);
  while (!ended) {
    const stopped = reasonToStop(dir, deadline);
    if (stopped) {
      stop.abort();
      const exit = await running;
      return exit.stopped ? { ...exit, stopped } : exit;
    }
    await bell.wait(undefined, msUntil(deadline));
  }
  return running;
}

async function runCommand(
  { dir, record, argv: [program = "", ...args], cwd, env }: Assignment,
  { pipes, bell, onOutput }: Surroundings,
  startedAt: number,
  deadline: number | undefined,
  onSpawn: (pid: number | undefined) => void,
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
    onSpawn(child.pid);
    exit = await waitOrStop(child, dir, record.marker, bell, deadline);
    exit = { ...exit, durationMs: performance.now() - startedAt };

    const closed = new Bell();
    Promise.all(captures.map((capture) => capture.closed)).then(closed.ring);
    await closed.wait(undefined, lingerMs);
  } finally {
    for (const capture of captures) capture.finish();
  }
  const error = exit.error ?? captures.map(({ log }) => log.failure).find(Boolean);
  return { ...exit, error, truncated: captures.some(({ log }) => log.truncated) };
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
    const stopped = reasonToStop(dir, deadline);
    if (stopped) {
      const left = await stopTree(leader, marker);
      if (left > 0) return { error: `it was told to stop, but ${left} of its processes could not be killed` };
      while (code() === undefined) await bell.wait();
      return { code: code(), stopped };
    }
    await bell.wait(undefined, msUntil(deadline));
  }
  return { code: code(), error: child.signalCode ? `it was killed by ${child.signalCode}` : undefined };
}
