import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { describeError, Notifier } from "@muster/base";
import { childEnvironment, MusterError } from "@muster/protocol";
import type { Exit } from "../command/exit.ts";
import type { CommandWatcher } from "../command/watcher.ts";
import { type Answer, ask, newSocketName } from "./control-socket.ts";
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

/** Whose run it is: this agent's, an earlier agent's, or one in a folder that may be a copy. */
type Origin = "own" | "adopted" | "copied";

/** An idle agent keeps no second process. */
const idleMs = 15_000;
/** Warm parents cost far more to start again. This is as long as Ansible keeps its own ssh connections. */
const idleAfterModuleMs = 60_000;
/** The supervisor of an earlier agent cannot call this one, so its files are looked at this often. */
const adoptedPollMs = 100;
/** The same for this agent's own, in case of news that it could not record. */
const ownPollMs = 5000;
/** A supervisor is asked for such news at most this often. */
const askMs = 1000;
/** A command that ends within this is reported once, its start along with its end. */
const briefMs = 25;
/** An earlier agent that died before it handed a command over leaves it unclaimed for good. */
const claimPatienceMs = 3000;

const notTaken: Exit = {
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

/** The agent's side of supervision: its own supervisor, started on demand, and those that earlier agents left. */
export class Supervisors {
  readonly #program: string;
  readonly #workDir: string;
  readonly #watching = new Map<string, Notifier>();
  #own: Supervisor | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #keptUntil = 0;
  #closed = false;

  constructor(program: string, workDir: string) {
    this.#program = program;
    this.#workDir = workDir;
  }

  /** Runs a command, and returns when it has ended. */
  async run(command: Command, watcher: CommandWatcher): Promise<Exit> {
    watcher.signal.throwIfAborted();
    const { child, id, socket } = this.#start(command.module ? idleAfterModuleMs : idleMs);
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

  /** Waits for the command that an earlier agent started in this boot. Nothing if the run had none. */
  adopt(watcher: CommandWatcher): Promise<Exit> | undefined {
    const record = readRecord(watcher.dir) ?? readRecord(watcher.dir);
    return record && this.#watch(record, watcher, "adopted");
  }

  /** The same for a folder that may be a copy. Only a supervisor that still has the command, and no agent, is followed. */
  async adoptCopy(watcher: CommandWatcher): Promise<Exit | undefined> {
    const record = readRecord(watcher.dir);
    if (record === undefined) return undefined;
    const answer = await ask(record.socket, { marker: record.marker, stop: false });
    const isLeft = answer !== "deaf" && answer?.record && answer.isAlone && isAlive(record.supervisor);
    return isLeft ? this.#watch(record, watcher, "copied") : readRecord(watcher.dir)?.exit;
  }

  /** Has the commands that follow open their contexts afresh. */
  renewContexts(): void {
    if (this.#own?.child.connected) this.#own.child.send(toMessage({ renew: true }), () => {});
  }

  /** Lets go of everything. Commands go on, and the promises that wait for them never settle. */
  close(): void {
    this.#closed = true;
    for (const notifier of this.#watching.values()) notifier.notify();
    this.#dismiss();
  }

  #start(keptMs: number): Supervisor {
    this.#keptUntil = Math.max(this.#keptUntil, performance.now() + keptMs);
    clearTimeout(this.#idleTimer);
    this.#idleTimer = setTimeout(
      () => (this.#watching.size > 0 ? this.#idleTimer?.refresh() : this.#dismiss()),
      this.#keptUntil - performance.now(),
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

  #dismiss(): void {
    if (this.#own?.child.connected) this.#own.child.disconnect();
    this.#own?.child.unref();
    this.#own = undefined;
  }

  async #watch(initial: ProcessRecord, { dir, signal, onOutput }: CommandWatcher, origin: Origin): Promise<Exit> {
    const { supervisor, marker, socket } = initial;
    const adopted = origin !== "own";
    const notifier = new Notifier();
    const since = performance.now();
    let askedAt = since;
    let stopAsked = false;
    this.#watching.set(dir, notifier);
    signal.addEventListener("abort", notifier.notify);
    try {
      for (let record = initial, isNew = !adopted; ; isNew = false) {
        const overdue = adopted && !record.claimed && performance.now() - since > claimPatienceMs;
        if (this.#closed) return await new Promise(() => {});
        const abandoned = overdue && leaveMark(abandonedPathOf(dir));
        if (signal.aborted) stopAsked ||= leaveMark(stopPathOf(dir));
        const mustAsk = (signal.aborted && !stopAsked) || performance.now() - askedAt >= askMs || !existsSync(dir);
        const wasClaimed = record.claimed;
        const question = { marker, stop: signal.aborted };
        const answer: Answer | "deaf" | undefined = mustAsk ? await ask(socket, question) : undefined;
        if (mustAsk) askedAt = performance.now();
        // In this order: what the supervisor did before it died, or before it could see a mark, is in the record.
        // And once it has died, anybody may answer on its socket.
        const alive = isAlive(supervisor);
        const heard: Answer | undefined = alive && answer !== "deaf" ? answer : undefined;
        const written = readRecord(dir);
        record = written?.exit ? written : (heard?.record ?? written ?? record);
        if (question.stop && heard?.record) stopAsked = true;

        if (record.exit) return record.exit;
        const isForgotten = heard !== undefined && heard.record === undefined;
        const cannotBeAsked = !alive || answer === "deaf";
        if (origin === "copied" || !existsSync(dir) ? isForgotten || cannotBeAsked : isForgotten && wasClaimed)
          throw new ExitUnknown();
        if (!record.claimed && (!alive || abandoned || heard?.isAlone)) return adopted ? neverStarted : notTaken;
        // A supervisor listens from before its first claim.
        const cannotBeTold = signal.aborted && !stopAsked && answer === "deaf" && record.claimed;
        if (!alive || cannotBeTold) return await stopUnsupervised(record, marker, alive);
        // Until it has claimed a run, a new supervisor may have no handler yet, and the signal would kill it.
        if (stopAsked && record.claimed) signalProcess(supervisor, "SIGUSR2");
        if (!isNew) onOutput();
        await notifier.wait(undefined, isNew ? briefMs : adopted || signal.aborted ? adoptedPollMs : ownPollMs);
      }
    } finally {
      signal.removeEventListener("abort", notifier.notify);
      this.#watching.delete(dir);
    }
  }
}

/** False if the disk is read-only, or too full even for an empty file. */
function leaveMark(path: string): boolean {
  try {
    writeFileSync(path, "");
    return true;
  } catch {
    return false;
  }
}

/** A command that nobody is watching can never be accounted for, so it must not go on. */
async function stopUnsupervised(record: ProcessRecord, marker: string, wasAsked: boolean): Promise<Exit> {
  const left = await stopTree(record.process, marker);
  if (wasAsked && left === 0) return { stopped: "request" };
  const rest = left === 0 ? "none of its processes is left" : `${left} of its processes could not be killed`;
  return { error: `interrupted: the process that supervised the command was killed; ${rest}`, truncated: true };
}
