import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { describeError, Notifier } from "@muster/base";
import { childEnvironment, MusterError } from "@muster/protocol";
import type { Exit } from "../command/exit.ts";
import type { CommandWatcher } from "../command/watcher.ts";
import { type ControlReply, newSocketName, querySupervisor } from "./control-socket.ts";
import type { Command } from "./messages.ts";
import { toMessage } from "./messages.ts";
import {
  abandonedPathOf,
  neverStarted,
  type ProcessRecord,
  readRecord,
  stopPathOf,
  writeRecord,
} from "./process-record.ts";
import { identify, isAlive, type ProcessId, signalProcess } from "./process-table.ts";
import { stopTree } from "./process-tree.ts";

interface Supervisor {
  readonly child: ChildProcess;
  readonly id: ProcessId;
  readonly socket: string;
}

/** Who started a run: this agent, an earlier agent, or an agent whose folder this one's may be a copy of. */
type Origin = "own" | "adopted" | "copied";

/**
 * The supervisor stays this long after a command, as starting Node takes several times as long as a short command. Then
 * it exits, so that an idle agent has no second process.
 */
const idleMs = 15_000;
/**
 * It stays longer after a module, as its warm parents cost far more to start again. Ansible keeps ssh connections as
 * long.
 */
const idleAfterModuleMs = 60_000;
/** An earlier agent's supervisor cannot send this agent messages, so its files are polled this often. */
const adoptedPollMs = 100;
/** This agent's own supervisor is polled too, in case it had a change that it could not record. */
const ownPollMs = 5000;
/** A supervisor's control socket is queried for such changes at most this often. */
const queryIntervalMs = 1000;
/** A command's start is reported only after this long, so that a short command needs one report and not two. */
const startReportDelayMs = 100;
/**
 * How long to wait for a claim. If an earlier agent died before it sent the command, no supervisor will ever claim it.
 */
const claimTimeoutMs = 3000;

const supervisorExited: Exit = {
  reason: "cannot_start",
  error:
    "it did not start, since the process that was to supervise it exited; " +
    "if another release of muster was installed under the running agent, restart the agent",
};

/** The run's folder is gone or out of date, and no supervisor remembers how the command ended. */
export class ExitUnknown extends Error {
  constructor() {
    super("the agent's folder was copied, moved or restored during the run, which may have finished");
  }
}

/**
 * The agent's side of supervision. It starts this agent's supervisor on demand, and follows those that earlier agents
 * left.
 */
export class Supervisors {
  readonly #program: string;
  readonly #workDir: string;
  readonly #watching = new Map<string, Notifier>();
  #own: Supervisor | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #keepUntil = 0;
  #closed = false;

  constructor(program: string, workDir: string) {
    this.#program = program;
    this.#workDir = workDir;
  }

  /** Runs a command, and returns when it has ended. */
  async run(command: Command, watcher: CommandWatcher): Promise<Exit> {
    watcher.signal.throwIfAborted();
    const { child, id, socket } = this.#ensureStarted(command.module ? idleAfterModuleMs : idleMs);
    const record = { supervisor: id, socket, marker: randomUUID() };
    try {
      writeRecord(watcher.dir, record, "wx");
    } catch (cause) {
      throw new MusterError("RESOURCE_EXHAUSTED", `the agent cannot write in ${watcher.dir}: ${describeError(cause)}`, {
        cause,
      });
    }
    child.send(toMessage({ assignment: { ...command, dir: watcher.dir, record } }), () => {});
    return this.#watch(record, watcher, "own");
  }

  /** Waits for the command that an earlier agent started in this boot. Returns undefined if the run had no command. */
  adopt(watcher: CommandWatcher): Promise<Exit> | undefined {
    const record = readRecord(watcher.dir) ?? readRecord(watcher.dir);
    return record && this.#watch(record, watcher, "adopted");
  }

  /**
   * Like `adopt`, for a folder that may be a copy. Waits only if the supervisor still has the command and has no agent.
   */
  async adoptCopy(watcher: CommandWatcher): Promise<Exit | undefined> {
    const record = readRecord(watcher.dir);
    if (record === undefined) return undefined;
    const reply = await querySupervisor(record.socket, { marker: record.marker, stop: false });
    const isOrphaned = reply !== "not-listening" && reply?.record && reply.isAlone && isAlive(record.supervisor);
    return isOrphaned ? this.#watch(record, watcher, "copied") : readRecord(watcher.dir)?.exit;
  }

  /** Makes later commands reopen their contexts. */
  renewContexts(): void {
    if (this.#own?.child.connected) this.#own.child.send(toMessage({ renew: true }), () => {});
  }

  /** Stops watching. Commands keep running, and the promises that wait for them never settle. */
  close(): void {
    this.#closed = true;
    for (const notifier of this.#watching.values()) notifier.notify();
    this.#disconnect();
  }

  #ensureStarted(keepMs: number): Supervisor {
    this.#keepUntil = Math.max(this.#keepUntil, performance.now() + keepMs);
    clearTimeout(this.#idleTimer);
    this.#idleTimer = setTimeout(
      () => (this.#watching.size > 0 ? this.#idleTimer?.refresh() : this.#disconnect()),
      this.#keepUntil - performance.now(),
    ).unref();
    if (this.#own?.child.connected) return this.#own;

    const child = spawn(process.execPath, [this.#program, this.#workDir], {
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      detached: true,
      cwd: "/",
      env: childEnvironment(),
    });
    child.on("error", () => {});
    child.on("message", (dir) => this.#watching.get(String(dir))?.notify());
    child.on("exit", () => {
      for (const notifier of this.#watching.values()) notifier.notify();
    });
    const id = identify(child.pid);
    if (id === undefined) throw new MusterError("RESOURCE_EXHAUSTED", "the agent cannot start a process");
    this.#own = { child, id, socket: newSocketName() };
    return this.#own;
  }

  #disconnect(): void {
    if (this.#own?.child.connected) this.#own.child.disconnect();
    this.#own?.child.unref();
    this.#own = undefined;
  }

  async #watch(initial: ProcessRecord, { dir, signal, onOutput }: CommandWatcher, origin: Origin): Promise<Exit> {
    const { supervisor, marker, socket } = initial;
    const adopted = origin !== "own";
    const notifier = new Notifier();
    const since = performance.now();
    let queriedAt = since;
    let stopRequested = false;
    this.#watching.set(dir, notifier);
    signal.addEventListener("abort", notifier.notify);
    try {
      for (let record = initial, isNew = !adopted; ; isNew = false) {
        const overdue = adopted && !record.claimed && performance.now() - since > claimTimeoutMs;
        if (this.#closed) return await new Promise(() => {});
        const abandoned = overdue && createFlagFile(abandonedPathOf(dir));
        if (signal.aborted) stopRequested ||= createFlagFile(stopPathOf(dir));
        const mustQuery =
          (signal.aborted && !stopRequested) || performance.now() - queriedAt >= queryIntervalMs || !existsSync(dir);
        const wasClaimed = record.claimed;
        const request = { marker, stop: signal.aborted };
        const reply: ControlReply | "not-listening" | undefined = mustQuery
          ? await querySupervisor(socket, request)
          : undefined;
        if (mustQuery) queriedAt = performance.now();
        // The order matters. The record is read last, so it shows all that the supervisor did before it died, or before
        // it could see a flag file. And a reply counts only if the supervisor is still alive, since anybody may bind a
        // dead supervisor's socket.
        const alive = isAlive(supervisor);
        const trustedReply: ControlReply | undefined = alive && reply !== "not-listening" ? reply : undefined;
        const written = readRecord(dir);
        record = written?.exit ? written : (trustedReply?.record ?? written ?? record);
        if (request.stop && trustedReply?.record) stopRequested = true;

        if (record.exit) return record.exit;
        const isForgotten = trustedReply !== undefined && trustedReply.record === undefined;
        const isUnreachable = !alive || reply === "not-listening";
        if (origin === "copied" || !existsSync(dir) ? isForgotten || isUnreachable : isForgotten && wasClaimed)
          throw new ExitUnknown();
        if (!record.claimed && (!alive || abandoned || trustedReply?.isAlone))
          return adopted ? neverStarted : supervisorExited;
        // A supervisor listens before it claims its first run, so one that has claimed and is not listening never will.
        const cannotRequestStop = signal.aborted && !stopRequested && reply === "not-listening" && record.claimed;
        if (!alive || cannotRequestStop) return await stopUnsupervised(record, marker, alive);
        // A new supervisor may have no handler for SIGUSR2 until it has claimed a run, and the signal would kill it.
        if (stopRequested && record.claimed) signalProcess(supervisor, "SIGUSR2");
        if (!isNew) onOutput();
        await notifier.wait(
          undefined,
          isNew ? startReportDelayMs : adopted || signal.aborted ? adoptedPollMs : ownPollMs,
        );
      }
    } finally {
      signal.removeEventListener("abort", notifier.notify);
      this.#watching.delete(dir);
    }
  }
}

/** False if the disk is read-only, or too full even for an empty file. */
function createFlagFile(path: string): boolean {
  try {
    writeFileSync(path, "");
    return true;
  } catch {
    return false;
  }
}

/** Stops a command that no supervisor watches, since its result could never be known. */
async function stopUnsupervised(record: ProcessRecord, marker: string, wasRequested: boolean): Promise<Exit> {
  const left = await stopTree(record.process, marker);
  if (wasRequested && left === 0) return { stopped: "request" };
  const rest = left === 0 ? "none of its processes is left" : `${left} of its processes could not be killed`;
  return {
    reason: "interrupted",
    error: `interrupted: the process that supervised the command was killed; ${rest}`,
    truncated: true,
  };
}
