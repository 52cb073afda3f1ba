// The supervisor: a small process that starts an agent's commands, reads their pipes, enforces their
// timeouts and records how they end. It needs nothing more from the agent, so commands outlive it.
// It exits once the agent has let go of it and its last command has ended.

import { throttleOutput } from "../command/output-throttle.ts";
import { ContextPool } from "../contexts/pool.ts";
import { type Answer, answerQuestions, type Question } from "./control-socket.ts";
import { fromMessage, type SupervisedCommand } from "./messages.ts";
import { Pipes } from "./pipes.ts";
import { supervise } from "./supervise.ts";
import { SupervisedRun } from "./supervised-run.ts";

/** An exit can be asked for this long, in case the run's folder was deleted or restored meanwhile. */
const rememberMs = 30_000;

const pipes = new Pipes(process.argv[2] ?? ".");
const contexts = new ContextPool({ maxOpen: 8, idleMs: 60_000 });
/** By marker. */
const runs = new Map<string, SupervisedRun>();
let isListening = false;

// What stops the agent must not stop this. A handler, unlike an ignored signal, is not inherited.
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"] as const) process.on(signal, () => {});
process.on("SIGUSR2", () => {
  for (const { notifier } of runs.values()) notifier.notify();
});

process.on("disconnect", () => contexts.drain());

process.on("message", (message: object) => {
  const request = fromMessage(message);
  // An agent keeps to one version, so no run is under way.
  if (request === undefined) process.exit(1);
  void ("assignment" in request ? take(request.assignment) : contexts.renew([]));
});

async function take(assignment: SupervisedCommand): Promise<void> {
  const { dir, record } = assignment;
  const news = throttleOutput(() => void (process.connected && process.send?.(dir, () => {})));
  const run = new SupervisedRun(dir, record);
  runs.set(record.marker, run);
  if (record.socket && !isListening) {
    isListening = true;
    answerQuestions(record.socket, answer);
  }
  await supervise(assignment, { run, pipes, contexts, onOutput: news.note });
  // An exit never waits.
  news.note();
  news.flush();
  await run.untilSaved();
  setTimeout(() => runs.delete(record.marker), rememberMs).unref();
}

function answer({ marker, stop }: Question): Answer {
  const run = runs.get(marker);
  if (stop) run?.tellToStop();
  return { record: run?.record, isAlone: !process.connected };
}
