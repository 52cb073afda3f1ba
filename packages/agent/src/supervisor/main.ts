// The supervisor: a small process that starts an agent's commands, reads their pipes, enforces their
// timeouts and records how they end. It needs nothing more from the agent, so commands outlive it.
// It exits once the agent has let go of it and its last command has ended.
import { Bell } from "@muster/protocol";
import { LocalContexts } from "./local-contexts.ts";
import { outputNews } from "./output-news.ts";
import { Pipes } from "./pipes.ts";
import { type Assignment, supervise } from "./supervise.ts";

const pipes = new Pipes(process.argv[2] ?? ".");
const contexts = new LocalContexts();
const bells = new Set<Bell>();

// What stops the agent must not stop this. A handler, unlike an ignored signal, is not inherited.
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"] as const) process.on(signal, () => {});
process.on("SIGUSR2", () => {
  for (const bell of bells) bell.ring();
});

process.on("disconnect", () => contexts.close());

process.on("message", async (assignment: Assignment) => {
  const notify = (): void => void (process.connected && process.send?.(assignment.dir, () => {}));
  const news = outputNews(notify);

  const bell = new Bell();
  bells.add(bell);
  // It throws only if the run's folder has gone, and the agent sees that for itself.
  await supervise(assignment, { pipes, contexts, bell, onOutput: news.note }).catch(() => {});
  bells.delete(bell);
  // An exit never waits.
  news.note();
  news.flush();
});
