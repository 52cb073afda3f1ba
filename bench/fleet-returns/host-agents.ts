import { join } from "node:path";
import { runAgent } from "@muster/agent";
import { pino } from "pino";

/** Joining is not what is measured, so it goes at a pace that any machine can take. */
const joiningAtOnce = 4;

/**
 * Runs real agents in this process until it is killed, each with its own folder, certificate and
 * connection. It prints an agent's id each time that it connects, and dies if any of them gives up.
 */
export async function hostAgents(dir: string, ids: readonly string[], joinToken: string): Promise<void> {
  const untilConnected = (id: string): Promise<void> =>
    new Promise((connected) => {
      const write = (line: string): void => {
        if (JSON.parse(line).msg !== "connected") return;
        console.log(id);
        connected();
      };
      const supervisorPath = join(process.cwd(), "dist", "supervisor.js");
      const options = {
        dir: join(dir, id),
        id,
        joinToken,
        maxContexts: 64,
        contextIdleMs: 300_000,
        maxRuns: 1,
        supervisorPath,
        monitorPath: join(process.cwd(), "dist", "tunnel-monitor.cjs"),
        packageDir: process.cwd(),
        log: pino({}, { write }),
      };
      void runAgent(options, new AbortController().signal);
    });

  const queue = ids.values();
  await Promise.all(
    Array.from({ length: joiningAtOnce }, async () => {
      for (const id of queue) await untilConnected(id);
    }),
  );
}
