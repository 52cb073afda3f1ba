import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync, renameSync, statSync, unlinkSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { describeError, excerpt, Notifier } from "@muster/base";
import { childEnvironment } from "@muster/protocol";
import { type Exit, returnedPathOf } from "../command/exit.ts";
import type { ContextPool } from "../contexts/pool.ts";
import { Capture } from "./capture.ts";
import { runInLocalContext } from "./local-contexts.ts";
import type { SupervisedCommand } from "./messages.ts";
import type { PipePool } from "./pipe-pool.ts";
import { abandonedPathOf, neverStarted } from "./process-record.ts";
import { identify } from "./process-table.ts";
import { markerVariable, stopTree } from "./process-tree.ts";
import type { SupervisedRun } from "./supervised-run.ts";

export interface SuperviseOptions {
  readonly run: SupervisedRun;
  readonly pipes: PipePool;
  readonly contexts: ContextPool;
  onOutput(): void;
}

/**
 * After the command exits, a child such as the `tee` of `> >(tee log)` gets this long to write the rest of its output.
 */
const outputGraceMs = 100;

/** Runs one command to its end, and records how it ended. It never throws. */
export async function supervise(command: SupervisedCommand, options: SuperviseOptions): Promise<void> {
  const { dir, argv, module, timeoutMs } = command;
  const become = command.become ?? (module && { hop: { method: "self", name: module.name } });
  const startedAt = performance.now() - command.elapsedMs;
  const { run } = options;
  // Unless the claim is on disk first, the command could start after the next agent has reported that it never will.
  const claimError = run.update({ claimed: true });
  if (claimError) {
    run.update({
      exit: {
        reason: "agent_disk",
        error: `the agent cannot record the command, so it did not start: ${describeError(claimError)}`,
      },
    });
    return;
  }
  if (existsSync(abandonedPathOf(dir))) return void run.update({ exit: neverStarted });

  const deadline = timeoutMs === undefined ? undefined : startedAt + timeoutMs;
  let exit: Exit;
  try {
    if (run.isStopRequested) exit = { stopped: "request" };
    else if (become) exit = await runInContext(become, command, options, deadline);
    else exit = await runCommand(command, options, startedAt, deadline);
  } catch (error) {
    exit = {
      reason: "cannot_start",
      error: `cannot run ${excerpt(argv[0] ?? "", 200)}: ${excerpt(describeError(error), 100)}`,
    };
  }
  run.update({ exit: { durationMs: performance.now() - startedAt, ...exit } });
}

function reasonToStop(run: SupervisedRun, deadline: number | undefined): Exit["stopped"] {
  if (deadline !== undefined && performance.now() >= deadline) return "timeout";
  return run.isStopRequested ? "request" : undefined;
}

const msUntil = (deadline: number | undefined): number | undefined => deadline && deadline - performance.now();

async function runInContext(
  { hop, scratch }: NonNullable<SupervisedCommand["become"]>,
  { dir, record: { marker }, become: _, ...rest }: SupervisedCommand,
  { run, contexts, onOutput }: SuperviseOptions,
  deadline: number | undefined,
): Promise<Exit> {
  const stop = new AbortController();
  let ended = false;
  const watcher = { dir, signal: stop.signal, onOutput };
  const onSpawn = (pid: number | undefined): void => void run.update({ process: identify(pid) });
  const running = runInLocalContext(contexts, hop, { ...rest, marker, scratch }, watcher, onSpawn);
  const onEnd = (): void => {
    ended = true;
    run.notifier.notify();
  };
  running.then(onEnd, onEnd);
  while (!ended) {
    const stopped = reasonToStop(run, deadline);
    if (stopped) {
      stop.abort();
      const exit = await running;
      return exit.stopped ? { ...exit, stopped } : exit;
    }
    await run.notifier.wait(undefined, msUntil(deadline));
  }
  return running;
}

async function runCommand(
  { dir, record, argv: [program = "", ...args], cwd, env, stdinBase64, stdinPath, returnPath }: SupervisedCommand,
  { run, pipes, onOutput }: SuperviseOptions,
  startedAt: number,
  deadline: number | undefined,
): Promise<Exit> {
  const [out, err] = pipes.takeTwo();
  const captures = [
    new Capture(out.readFd, join(dir, "stdout"), onOutput),
    new Capture(err.readFd, join(dir, "stderr"), onOutput),
  ];
  let exit: Exit;
  try {
    let child: ChildProcess;
    let inputFd: number | undefined;
    try {
      if (stdinPath) {
        inputFd = openSync(stdinPath, "r");
        unlinkSync(stdinPath);
      }
      child = spawn(program, args, {
        cwd,
        env: childEnvironment({ ...env, [markerVariable]: record.marker }),
        stdio: [inputFd ?? (stdinBase64 ? "pipe" : "ignore"), out.writeFd, err.writeFd],
        detached: true,
      });
    } finally {
      if (inputFd !== undefined) closeSync(inputFd);
      closeSync(out.writeFd);
      closeSync(err.writeFd);
    }
    if (child.pid === undefined) throw (await once(child, "error"))[0];
    child.once("exit", run.notifier.notify);
    // A command need not read all its input.
    if (stdinBase64) child.stdin?.on("error", () => {}).end(stdinBase64, "base64");
    run.update({ process: identify(child.pid) });
    exit = await waitOrStop(child, run, deadline);
    exit = { ...exit, durationMs: performance.now() - startedAt };

    const closed = new Notifier();
    Promise.all(captures.map((capture) => capture.closed)).then(closed.notify);
    await closed.wait(undefined, outputGraceMs);
  } finally {
    for (const capture of captures) capture.finish();
  }
  const { returnedBytes, error: keepError } = returnPath ? keepReturned(returnPath, dir) : {};
  const diskFailure = keepError ?? captures.map(({ log }) => log.failure).find(Boolean);
  if (diskFailure && !exit.error) exit = { ...exit, reason: "agent_disk", error: diskFailure };
  const outputBytes = captures.reduce((sum, { log }) => sum + log.bytes, 0);
  return { ...exit, outputBytes, returnedBytes, truncated: captures.some(({ log }) => log.truncated) };
}

function keepReturned(path: string, dir: string): Pick<Exit, "returnedBytes" | "error"> {
  try {
    if (!existsSync(path)) return {};
    const returnedBytes = statSync(path).size;
    renameSync(path, returnedPathOf(dir));
    return { returnedBytes };
  } catch (error) {
    return { error: `it ran, but the agent could not keep what it returned: ${describeError(error)}` };
  }
}

async function waitOrStop(child: ChildProcess, run: SupervisedRun, deadline: number | undefined): Promise<Exit> {
  const { notifier, record } = run;
  const leader = identify(child.pid);
  const code = (): number | undefined =>
    child.exitCode ?? (child.signalCode ? 128 + constants.signals[child.signalCode] : undefined);

  while (code() === undefined) {
    const stopped = reasonToStop(run, deadline);
    if (stopped) {
      const left = await stopTree(leader, record.marker);
      if (left > 0)
        return {
          reason: "cannot_stop",
          error: `it was told to stop, but ${left} of its processes could not be killed`,
        };
      while (code() === undefined) await notifier.wait();
      return { code: code(), stopped };
    }
    await notifier.wait(undefined, msUntil(deadline));
  }
  return { code: code(), error: child.signalCode ? `it was killed by ${child.signalCode}` : undefined };
}
