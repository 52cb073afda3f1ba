import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { invalid, MusterError } from "@muster/protocol";
import { type Address, formatAddress } from "@muster/transport";
import type { Command } from "commander";
import { builtPath } from "../built.ts";
import { print } from "../display/terminal.ts";
import { examples } from "../options.ts";
import { stopSignal } from "../signals.ts";
import { type AgentFlags, checkAgentFlags, joinTokenOf } from "./agent-flags.ts";

/** These matter only while joining. */
const notKept = ["join", "joinFile", "rejoin", "id", "settings"];
/** An agent needs these to reach the mesh, if whoever installs it does. */
const inherited = ["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "NODE_EXTRA_CA_CERTS"];

export function addInstallCommands(agent: Command): void {
  agent
    .command("install")
    .description("from an unpacked release: join, install and start an agent, which keeps the options given here")
    .option("--into <dir>", "put everything in this folder, and change nothing else: it then does not start at boot")
    .addHelpText("after", examples("muster agent install --join-file token --id web-1 --allow 'test.*'"))
    .action(async ({ into }: { into?: string }) => {
      if (agent.optsWithGlobals().dir) throw invalid("an installation has its own places: for a folder, give --into");
      const { settings } = agent.opts();
      if (settings && !existsSync(settings)) throw invalid(`cannot read ${settings}: no such file`);
      const flags = checkAgentFlags(agent.opts<AgentFlags>());
      const release = unpackedRelease();
      const [{ install }, { createLogger }] = await Promise.all([import("@muster/agent/install"), import("../log.ts")]);
      const { id, rejoin, server: servers } = flags;
      const joining = { joinToken: joinTokenOf(flags), id, rejoin, servers, log: createLogger("warn") };
      const signal = stopSignal();
      await install({ ...joining, release, into, settings: settingsOf(agent), say: print }, signal).catch((error) => {
        throw signal.aborted ? new MusterError("CANCELLED", "stopped: run it again to finish") : error;
      });
    });

  agent
    .command("uninstall")
    .description("stop the agent that this command was installed with, and delete it, its identity and its settings")
    .addHelpText("after", examples("muster agent uninstall"))
    .action(async () => (await import("@muster/agent/install")).uninstall(unpackedRelease(), print));
}

function unpackedRelease(): string {
  const release = resolve(builtPath("../.."));
  if (existsSync(join(release, "release.json"))) return release;
  const advice = "use the line that `muster token create join --install` prints";
  throw new MusterError("FAILED_PRECONDITION", `this muster is not from a release's archive: ${advice}`);
}

/** The options that the user gave, as the variables that stand for them. */
function settingsOf(agent: Command): Record<string, string> {
  const given = agent.options.flatMap((option) => {
    const name = option.attributeName();
    const isGiven = ["cli", "env"].includes(agent.getOptionValueSource(name) ?? "");
    if (!isGiven || notKept.includes(name)) return [];
    const value = agent.getOptionValue(name);
    if (name === "facts") return [[option.envVar, resolve(value)]];
    if (name === "metricsListen") return [[option.envVar, formatAddress(value as Address)]];
    return [[option.envVar, `${value}${option.flags.endsWith("<duration>") ? "ms" : ""}`]];
  });
  return Object.fromEntries([
    ...inherited.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])),
    ...given,
  ]);
}
