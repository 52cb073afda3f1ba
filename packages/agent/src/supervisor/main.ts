// The supervisor: a small process that starts an agent's commands, reads their pipes, enforces their
// timeouts and records how they end. It needs nothing more from the agent, so commands outlive it.
// It exits once the agent has let go of it and its last command has ended.
import { Bell } from "@muster/protocol";
import { Pipes } from "./pipes.ts";
import { type Assignment, supervise } from "./supervise.ts";

/** News of output is passed on at most this often, so that a chatty command makes few events. An exit never waits. */
const outputIntervalMs = 25;

const pipes = new Pipes(process.argv[2] ?? ".");
const bells = new Set<Bell>();

// What stops the agent must not stop this. A handler, unlike an ignored signal, is not inherited.
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"] as const) process.on(signal, () => {});
process.on("SIGUSR2", () => {
  for (const bell of bells) bell.ring();
});

process.on("message", async (assignment: Assignment) => {
  const notify = (): void => void (process.connected && process.send?.(assignment.dir, () => {}));
  let timer: NodeJS.Timeout | undefined;
  const onOutput = (): void => {
    timer ??= setTimeout(() => {
      timer = undefined;
      notify();
    }, outputIntervalMs);
  };

  const bell = new Bell();
  bells.add(bell);
  // It throws only if the run's folder has gone, and the agent sees that for itself.
  await supervise(assignment, { pipes, bell, onOutput }).catch(() => {});
  bells.delete(bell);
  clearTimeout(timer);
  notify();
});
