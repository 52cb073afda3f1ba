// The supervisor: a small process that starts an agent's commands, reads their pipes, enforces their
// timeouts and records how they end. It needs nothing more from the agent, so commands outlive it.
// It exits once the agent has disconnected from it and its last command has ended.

import { throttleOutput } from "../command/output-throttle.ts";
import { ContextPool } from "../contexts/pool.ts";
import { type ControlReply, type ControlRequest, serveControlSocket } from "./control-socket.ts";
import { fromMessage, type SupervisedCommand } from "./messages.ts";
import { PipePool } from "./pipe-pool.ts";
import { supervise } from "./supervise.ts";
import { SupervisedRun } from "./supervised-run.ts";

/** A command's exit stays in memory this long, in case the run's folder was deleted or restored meanwhile. */
const keepExitMs = 30_000;

const pipes = new PipePool(process.argv[2] ?? ".");
const contexts = new ContextPool({ maxOpen: 8, idleMs: 60_000 });
/** By marker. */
const runs = new Map<string, SupervisedRun>();
let isListening = false;

// A signal that stops the agent must not stop the supervisor. Commands would inherit an ignored signal, but not a
// handler.
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"] as const) process.on(signal, () => {});
process.on("SIGUSR2", () => {
  for (const { notifier } of runs.values()) notifier.notify();
});

process.on("disconnect", () => contexts.drain());

process.on("message", (message: object) => {
  const request = fromMessage(message);
  // An agent sends only one version, so if this message is not understood, no run can be under way.
  if (request === undefined) process.exit(1);
  void ("assignment" in request ? runAndRecord(request.assignment) : contexts.renew([]));
});

async function runAndRecord(command: SupervisedCommand): Promise<void> {
  const { dir, record } = command;
  const throttle = throttleOutput(() => void (process.connected && process.send?.(dir, () => {})));
  const run = new SupervisedRun(dir, record);
  runs.set(record.marker, run);
  if (record.socket && !isListening) {
    isListening = true;
    serveControlSocket(record.socket, replyTo);
  }
  await supervise(command, { run, pipes, contexts, onOutput: throttle.notify });
  // The agent hears of an exit at once, without the throttle's delay.
  throttle.notify();
  throttle.flush();
  await run.untilSaved();
  setTimeout(() => runs.delete(record.marker), keepExitMs).unref();
}

function replyTo({ marker, stop }: ControlRequest): ControlReply {
  const run = runs.get(marker);
  if (stop) run?.requestStop();
  return { record: run?.record, isAlone: !process.connected };
}
