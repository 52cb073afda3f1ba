import type { Command } from "commander";
import { defaultWebPort } from "../layout.ts";
import { asInteger, examples, meshDir } from "../options.ts";
import { stopSignal } from "../signals.ts";

export function addDevCommand(program: Command): void {
  program
    .command("dev")
    .description("run a whole mesh on this machine, until Ctrl-C: Redis, the services and some agents")
    .option("--agents <n>", "how many agents", asInteger(0, 1000), 3)
    .option(
      "--port <port>",
      "the publisher's port, or 0 for any that is free (default: as last time, else 7443)",
      asInteger(0, 65_535),
    )
    .option(
      "--web-port <port>",
      `the console's port (default: ${defaultWebPort}, or any that is free)`,
      asInteger(0, 65_535),
    )
    .option("--demo", "run a command on the agents, and say what to try next")
    .addHelpText("after", examples("muster dev", "muster dev --agents 10 --port 7500 --dir /tmp/mesh"))
    .action(async (flags: { agents: number; port?: number; webPort?: number; demo?: boolean }, command: Command) => {
      const signal = stopSignal();
      const [{ runDev }, { devHost }] = await Promise.all([import("@muster/dev"), import("../dev-host.ts")]);
      const options = { ...flags, dir: meshDir(command) };
      await runDev(options, devHost(options), signal).catch((error: unknown) => {
        if (!signal.aborted) throw error;
      });
    });
}
