import { existsSync } from "node:fs";
import { parseEnv } from "node:util";
import { invalid, limits, readTextFile } from "@muster/protocol";
import type { Address } from "@muster/transport";
import type { Command } from "commander";
import {
  asInteger,
  asList,
  dropIfUnset,
  durationSetting,
  logLevelSetting,
  metricsSetting,
  setting,
} from "../options.ts";

export interface AgentFlags {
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

export function withAgentFlags(command: Command): Command {
  return command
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
    .option("--settings <file>", "take the variables that are not set from this file's NAME=VALUE lines, if it exists")
    .on("option:settings", (path: string) => loadSettings(path, command));
}

export function checkAgentFlags(flags: AgentFlags): AgentFlags {
  // An empty list must not mean "no list": a variable that failed to expand would then allow everything.
  if (flags.allow?.length === 0)
    throw invalid("the allow-list is empty: name some functions, or leave it out to allow all");
  if (flags.factsInterval < 1000 || flags.factsInterval > limits.durationMs)
    throw invalid("--facts-interval must be from 1s to 24d");
  return flags;
}

export function joinTokenOf({ join, joinFile }: AgentFlags): string | undefined {
  return join || (joinFile && readTextFile(joinFile)) || undefined;
}

/** Commander reads the variables once it has read all the flags. */
function loadSettings(path: string, command: Command): void {
  if (!existsSync(path)) return;
  const lines = readTextFile(path).split("\n");
  // Node's parser passes over what it cannot read, which might be the allow-list.
  const wrong = lines.findIndex((line) => !/^\s*($|[#;]|(export\s+)?\w+\s*=)/.test(line));
  if (wrong !== -1) throw invalid(`cannot read ${path}, line ${wrong + 1}: it is not NAME=VALUE`);
  const variables = Object.assign({}, ...lines.map((line) => parseEnv(line.trim())));
  for (const [name, value] of Object.entries<string>(variables)) process.env[name] ??= value;
  for (const option of command.options) dropIfUnset(option, option.envVar === "MUSTER_ALLOW");
}
