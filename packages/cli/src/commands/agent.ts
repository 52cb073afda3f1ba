import { resolve } from "node:path";
import { invalid } from "@muster/protocol";
import { startMetrics, startTracing } from "@muster/telemetry";
import type { Command } from "commander";
import { builtPath } from "../built.ts";
import { examples, givenDir } from "../options.ts";
import { stopSignal } from "../signals.ts";
import { type AgentFlags, checkAgentFlags, joinTokenOf, withAgentFlags } from "./agent-flags.ts";
import { addInstallCommands } from "./agent-install.ts";

export function addAgentCommand(program: Command): void {
  const agent = withAgentFlags(program.command("agent"))
    .description("run an agent; SIGTERM leaves its commands running for the next, and Ctrl-C stops them too")
    .usage("--dir <dir> [options]")
    .addHelpText("after", examples('muster agent --dir /var/lib/muster-agent --join "$TOKEN"'))
    .action(async (flags: AgentFlags, command: Command) => {
      const dir = givenDir(command);
      if (dir === undefined) throw invalid("an agent needs a folder of its own: give --dir or MUSTER_DIR");
      checkAgentFlags(flags);
      const signal = stopSignal();
      const [{ runAgent }, { createLogger }] = await Promise.all([import("@muster/agent"), import("../log.ts")]);
      const log = createLogger(flags.logLevel);
      const root = process.env.MUSTER_INSTALLATION;
      const options = {
        dir,
        joinToken: joinTokenOf(flags),
        rejoin: flags.rejoin,
        metrics: await startMetrics(flags.metricsListen),
        tracer: await startTracing("muster-agent", log),
        id: flags.id,
        factsFile: flags.facts,
        factsIntervalMs: flags.factsInterval,
        servers: flags.server?.length ? flags.server : undefined,
        maxRuns: flags.maxRuns,
        allow: flags.allow,
        allowEnv: flags.allowEnv,
        allowUser: flags.allowUser,
        allowForward: flags.allowForward,
        maxContexts: flags.maxContexts,
        contextIdleMs: flags.contextIdle,
        supervisorPath: builtPath("supervisor.js"),
        monitorPath: builtPath("tunnel-monitor.cjs"),
        packageDir: resolve(builtPath("..")),
        // The launcher sets these two.
        launch: root ? { root, isLoop: Boolean(process.env.MUSTER_LOOP) } : undefined,
        cancelRunsOnStop: () => signal.reason === "SIGINT",
        log,
      };
      await runAgent(options, signal)
        .catch((error: unknown) => {
          if (!signal.aborted) throw error;
        })
        .finally(() => options.tracer?.close());
      // The launcher starts the next agent only once this one has gone, whatever may still be open here.
      if (root) process.exit();
    });
  addInstallCommands(agent);
}
