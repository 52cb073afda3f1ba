import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, renameSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { Bell, excerpt, reasonOf } from "@muster/protocol";
import type { Hop } from "../contexts/place.ts";
import type { SpawnOptions } from "../host/host.ts";
import { Capture } from "./capture.ts";
import type { LocalContexts } from "./local-contexts.ts";
import type { Pipes } from "./pipes.ts";
import {
  abandonedPathOf,
  type Exit,
  neverStarted,
  type ProcessRecord,
  returnedPathOf,
  stopPathOf,
  writeRecord,
} from "./process-record.ts";
import { identify } from "./process-table.ts";
import { markerVariable, stopTree } from "./process-tree.ts";

/** What an agent asks of its supervisor. It travels in memory only, as it may hold secrets. */
export interface Assignment extends SpawnOptions {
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
  readonly contexts: LocalContexts;
  /** Rung when a stop file may have appeared. */
  readonly bell: Bell;
  onOutput(): void;
}

/** After the command exits, a helper such as the `tee` of `> >(tee log)` gets this long to pass on its last words. */
const lingerMs = 100;

/** Runs one command to its end, and records how it ended. */
export async function supervise(assignment: Assignment, surroundings: Surroundings): Promise<void> {
  const { dir, argv, module, timeoutMs } = assignment;
  const become = assignment.become ?? (module && { hop: { method: "self", name: module.name } });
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
    else if (become) exit = await runInContext(become, assignment, surroundings, deadline, onSpawn);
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

async function runInContext(
  { hop, scratch }: NonNullable<Assignment["become"]>,
  { dir, record: { marker }, become: _, ...command }: Assignment,
  { contexts, bell, onOutput }: Surroundings,
  deadline: number | undefined,
  onSpawn: (pid: number | undefined) => void,
): Promise<Exit> {
  const stop = new AbortController();
  let ended = false;
  const running = contexts.run(hop, { ...command, marker, scratch }, { dir, signal: stop.signal, onOutput }, onSpawn);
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
  { dir, record, argv: [program = "", ...args], cwd, env, stdinBase64, returnPath }: Assignment,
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
        stdio: [stdinBase64 ? "pipe" : "ignore", out.writeFd, err.writeFd],
        detached: true,
      });
    } finally {
      closeSync(out.writeFd);
      closeSync(err.writeFd);
    }
    if (child.pid === undefined) throw (await once(child, "error"))[0];
    child.once("exit", bell.ring);
    // A command need not read all its input.
    if (stdinBase64) child.stdin?.on("error", () => {}).end(stdinBase64, "base64");
    onSpawn(child.pid);
    exit = await waitOrStop(child, dir, record.marker, bell, deadline);
    exit = { ...exit, durationMs: performance.now() - startedAt };

    const closed = new Bell();
    Promise.all(captures.map((capture) => capture.closed)).then(closed.ring);
    await closed.wait(undefined, lingerMs);
  } finally {
    for (const capture of captures) capture.finish();
  }
  if (returnPath && existsSync(returnPath)) renameSync(returnPath, returnedPathOf(dir));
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
