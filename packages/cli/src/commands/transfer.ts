import { constants } from "node:os";
import { excerpt } from "@muster/base";
import type { PushOptions } from "@muster/client";
import { invalid } from "@muster/protocol";
import { plural } from "@muster/text";
import type { Command } from "commander";
import { showProgressBar } from "../display/progress-bar.ts";
import { warn } from "../display/terminal.ts";
import { examples } from "../options.ts";
import { jobCommand, submit } from "./run.ts";

type Flags = Pick<PushOptions, "mode" | "owner" | "preserve" | "inPlace" | "store" | "delete" | "exclude"> & {
  readonly async?: boolean;
};

const asGlobs = (glob: string, earlier: string[] = []): string[] => [...earlier, glob];

const inPlaceHelp = "write into each file itself, as cp does; a reader may see it half written";
const storeHelp = "go through the file service, even for one large file and one member";

export function addTransferCommands(program: Command): void {
  jobCommand(program, "push")
    .description("copy a file or a folder to the members; a reader there sees each old file or the new one")
    .argument("<local>", "a file or a folder on this machine")
    .argument("<remote>", "what is to be its copy, or a folder to put it in if this ends in /")
    .option("--mode <octal>", "set this mode on every file (default: a replaced file's own, else the local file's)")
    .option("--owner <user:group>", "set this user, group or both on everything (default: a replaced file's own)")
    .option("--preserve", "give everything the local mode and numeric owner, whether it is new or not")
    .option("--in-place", inPlaceHelp)
    .option("--store", storeHelp)
    .option("--delete", "delete what the remote folder has and the local one does not; try it with --check")
    .option("--exclude <glob>", "neither copy nor delete this, such as '*.log' or cache/; may be repeated", asGlobs)
    .addHelpText(
      "after",
      examples(
        "muster push 'web-*' nginx.conf /etc/nginx/",
        "muster push 'web-*' site /srv/site --owner www-data",
        "muster push 'web-*' site /srv/site --delete --exclude uploads/ --check --diff",
      ),
    )
    .action((target: string, local: string, remote: string, flags: Flags, command: Command) => {
      const { mode, owner, preserve, inPlace, exclude } = flags;
      const onProgress = showProgressBar("uploading");
      const onSkipped = (paths: readonly string[]): void =>
        warn(`left out ${plural(paths.length, "special file")}: ${excerpt(paths.join(", "), 300)}`);
      return submit(command, target, "file.push", {}, (mesh, options) =>
        mesh.push(target, local, remote, {
          ...options,
          mode,
          owner,
          preserve,
          inPlace,
          store: flags.store || flags.async,
          delete: flags.delete,
          exclude,
          onProgress,
          onSkipped,
        }),
      );
    });

  jobCommand(program, "pull")
    .description("copy a file or a folder from each member")
    .argument("<remote>", "a file or a folder on the members")
    .argument("<local-dir>", "each member's copy goes in a folder here that has its id")
    .option("--preserve", "give everything the remote mode and numeric owner, whether it is new or not")
    .option("--in-place", inPlaceHelp)
    .option("--store", storeHelp)
    .addHelpText("after", examples("muster pull 'web-*' /var/log/nginx logs"))
    .action((target: string, remote: string, localDir: string, flags: Flags, command: Command) => {
      if (flags.async) throw invalid("a pull cannot be --async, for it is this command that collects the files");
      // An exit removes the half-written files. Being killed by the signal would leave them.
      for (const signal of ["SIGTERM", "SIGHUP", "SIGQUIT"] as const) {
        process.on(signal, () => process.exit(128 + constants.signals[signal]));
      }
      const { preserve, inPlace, store } = flags;
      const more = { preserve, inPlace, store, onProgress: showProgressBar("collecting") };
      return submit(command, target, "file.pull", {}, (mesh, options) =>
        mesh.pull(target, remote, localDir, { ...options, ...more }),
      );
    });
}
