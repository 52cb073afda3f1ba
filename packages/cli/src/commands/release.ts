import { formatBytes } from "@muster/base";
import { installFunction, upgradeFunction } from "@muster/protocol";
import type { Command } from "commander";
import { print, printJson, printTable, timeText, warn } from "../display/terminal.ts";
import { asMs, examples, withMesh } from "../options.ts";
import { printLine, releaseHelp } from "./install-line.ts";
import { jobCommand, submit } from "./run.ts";

export function addReleaseCommands(program: Command): void {
  jobCommand(program, "install")
    .description("make agents of the ssh contexts that a target matches; they keep their ids and labels")
    .usage("[options] <target> [-- <agent options...>]")
    .argument("[agent-options...]", "options of `muster agent install`, after --")
    .option("--release <version>", releaseHelp)
    .addHelpText("after", examples("muster install 'db-*' --user root", "muster install db-1 -- --allow 'test.*'"))
    .action((target: string, args: string[], { release: version }: { release?: string }, command: Command) =>
      submit(
        command,
        target,
        installFunction,
        { args, kwargs: version ? { version } : {} },
        (mesh, { kwargs: _, ...options }) => mesh.install(target, { ...options, version }),
      ),
    );

  jobCommand(program, "upgrade")
    .description("change the agents that a target matches to one of the mesh's releases; one that fails goes back")
    .option("--to <version>", "the release (default: the mesh's own version)")
    .option("--trial <duration>", "how long each new agent has to connect and run a command (default: 1m)", asMs)
    .addHelpText(
      "after",
      examples("muster upgrade '*' --canary web-1 --batch 10%,50%", "muster upgrade web-1 --to 1.3.2"),
    )
    .action((target: string, { to: version, trial: trialMs }: { to?: string; trial?: number }, command: Command) =>
      submit(
        command,
        target,
        upgradeFunction,
        { kwargs: version ? { version } : {} },
        (mesh, { kwargs: _, ...options }) => mesh.upgrade(target, { ...options, version, trialMs }),
      ),
    );

  const addExample = "muster release add muster-1.4.0-linux-arm64.tar.gz";
  const release = program
    .command("release")
    .description("keep the versions of the agent that the mesh installs and upgrades to")
    .addHelpText("after", examples("muster release list", addExample));

  release
    .command("add")
    .description("add an archive that `npm run package` wrote, for another version or architecture")
    .argument("<archive>")
    .addHelpText("after", examples(addExample))
    .action((path: string, _flags, command: Command) =>
      withMesh(command, async (mesh) => {
        const { version, arch } = await mesh.releases.add(path);
        print(`added ${version} for ${arch}`);
      }),
    );

  release
    .command("list")
    .description("list the archives, the mesh's own among them")
    .option("--json", "print one line of JSON for each archive")
    .addHelpText("after", examples("muster release list"))
    .action(({ json }: { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const { releases, advice } = await mesh.releases.list();
        const rows = releases.map(({ version, arch, glibc, size, own, addedAt }) => [
          ...[version, arch, glibc, formatBytes(size)],
          own ? "the mesh's own" : timeText(addedAt),
        ]);
        if (json) releases.forEach(printJson);
        else printTable(["VERSION", "ARCH", "GLIBC", "SIZE", "ADDED"], rows);
        if (advice) warn(advice);
      }),
    );

  release
    .command("remove")
    .description("remove a version's archives; agents that run it, and jobs under way, go on")
    .argument("<version>")
    .addHelpText("after", examples("muster release remove 1.3.2"))
    .action((version: string, _flags, command: Command) => withMesh(command, (mesh) => mesh.releases.remove(version)));

  release
    .command("line")
    .description("print the line that installs, with no token: for an agent that has joined but cannot upgrade itself")
    .option("--release <version>", releaseHelp)
    .addHelpText("after", examples("muster release line"))
    .action(({ release: version }: { release?: string }, command: Command) =>
      withMesh(command, async (mesh) => printLine(await mesh.releases.installLine({ token: false, version }))),
    );
}
