import { invalid, limits, readTextFile } from "@muster/protocol";
import { startMetrics, startTracing } from "@muster/telemetry";
import type { Address } from "@muster/transport";
import type { Command } from "commander";
import { builtPath } from "../built.ts";
import {
  asInteger,
  asList,
  durationSetting,
  examples,
  givenDir,
  logLevelSetting,
  metricsSetting,
  setting,
} from "../options.ts";
import { stopSignal } from "../signals.ts";

interface Flags {
  readonly join?: string;
  readonly joinFile?: string;
  readonly rejoin?: boolean;
  readonly metricsListen?: Address;
  readonly id?: string;
  readonly facts?: string;
  readonly factsInterval: number;
  readonly server?: string[];
  readonly maxRuns: number;
  readonly allow?: string[];
  readonly allowEnv?: string[];
  readonly allowUser?: string[];
  readonly allowForward?: string[];
  readonly maxContexts: number;
  readonly contextIdle: number;
  readonly logLevel: string;
}

export function addAgentCommand(program: Command): void {
  program
    .command("agent")
    .description("run an agent; SIGTERM leaves its commands running for the next, and Ctrl-C stops them too")
    .usage("--dir <dir> [options]")
    .addOption(setting("--join <token>", "a join token, needed the first time only"))
    .addOption(setting("--join-file <file>", "read the join token from this file").conflicts("join"))
    .addOption(setting("--rejoin", "with a token of the mesh's new CA: trust that, and stay the same member"))
    .addOption(setting("--id <id>", "the id to join as (default: the host name)"))
    .addOption(setting("--facts <file>", "a JSON or YAML file whose top-level keys replace collected facts"))
    .addOption(durationSetting("facts-interval", "how often to read disks, uptime and a pending reboot again", 60_000))
    .addOption(
      setting(
        "--server <addresses>",
        "HOST:PORT or a wss:// URL, or several with commas, in place of the token's",
      ).argParser(asList),
    )
    .addOption(setting("--max-runs <n>", "how many runs may be under way at once").argParser(asInteger(1)).default(64))
    .addOption(
      setting("--allow <globs>", "run only these functions, such as 'test.*,file.stat'", {
        emptyCounts: true,
      }).argParser(asList),
    )
    .addOption(setting("--allow-env <globs>", "with --allow: the only variables that a job may set").argParser(asList))
    .addOption(
      setting("--allow-user <globs>", "with --allow: the only users that a job may ask to run as").argParser(asList),
    )
    .addOption(
      setting("--allow-forward <hosts>", "let ports be forwarded to these too, such as db:5432,10.0.0.0/8").argParser(
        asList,
      ),
    )
    .addOption(setting("--max-contexts <n>", "how many contexts to keep open").argParser(asInteger(1)).default(64))
    .addOption(durationSetting("context-idle", "how long to keep a context open after its last run", 300_000))
    .addOption(metricsSetting())
    .addOption(logLevelSetting())
    .addHelpText("after", examples('muster agent --dir /var/lib/muster-agent --join "$TOKEN"'))
    .action(async (flags: Flags, command: Command) => {
      const dir = givenDir(command);
      if (dir === undefined) throw invalid("an agent needs a folder of its own: give --dir or MUSTER_DIR");
      // An empty list must not mean "no list": a variable that failed to expand would then allow everything.
      if (flags.allow?.length === 0)
        throw invalid("the allow-list is empty: name some functions, or leave it out to allow all");
      if (flags.factsInterval < 1000 || flags.factsInterval > limits.durationMs)
        throw invalid("--facts-interval must be from 1s to 24d");
      const signal = stopSignal();
      const [{ runAgent }, { createLogger }] = await Promise.all([import("@muster/agent"), import("../log.ts")]);
      const log = createLogger(flags.logLevel);
      const options = {
        dir,
        joinToken: flags.join || (flags.joinFile && readTextFile(flags.joinFile)) || undefined,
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
        cancelRunsOnStop: () => signal.reason === "SIGINT",
        log,
      };
      await runAgent(options, signal)
        .catch((error: unknown) => {
          if (!signal.aborted) throw error;
        })
        .finally(() => options.tracer?.close());
    });
}
