import type { Mesh } from "@muster/client";
import type { Command } from "commander";
import { summaryOf } from "../display/result-text.ts";
import { showJob, withDisplayOptions, withExitOptions } from "../display/show-job.ts";
import { print, printJson, warn } from "../display/terminal.ts";
import { exitCodes } from "../exit-codes.ts";
import { examples, parseChanges, withMesh } from "../options.ts";
import { withDiffAction } from "./job-diff.ts";
import { addHistoryCommand, addJobList } from "./job-listings.ts";
import { type ShowFlags, showStoredJob, withShowFlags } from "./job-show.ts";
import { exitCodeOf, waitForJob } from "./wait-for-job.ts";

type Flags = ShowFlags & { readonly async?: boolean; readonly includeLost?: boolean; readonly requestId?: string };

const idHelp = "the job's id, or enough of its first digits";
const exampleId = "6f1c0d9e2b7a48c35e01";

export function addJobCommands(program: Command): void {
  const job = program
    .command("job")
    .description("list, read, watch, pause, cancel and retry jobs")
    .addHelpText("after", examples("muster job list", `muster job watch ${exampleId}`));

  addJobList(job);

  for (const [name, what] of [
    ["label", "label"],
    ["annotate", "annotation"],
  ] as const) {
    job
      .command(name)
      .description(`set and remove ${what}s on a job`)
      .argument("<id>", idHelp)
      .argument("<changes...>", "KEY=VALUE sets one, and KEY- removes one")
      .addHelpText("after", examples(`muster job ${name} ${exampleId} reviewed=yes`))
      .action((id: string, changes: string[], _flags, command: Command) =>
        withMesh(command, (mesh) => mesh.labelJob(id, { [`${what}s`]: parseChanges(what, changes) })),
      );
  }

  const withId = (
    name: string,
    description: string,
    action: (mesh: Mesh, id: string, flags: Flags) => Promise<void>,
  ): Command =>
    withDisplayOptions(job.command(name))
      .description(description)
      .argument("<id>", idHelp)
      .addHelpText("after", examples(`muster job ${name} ${exampleId}`))
      .action((id: string, flags: Flags, command: Command) => withMesh(command, (mesh) => action(mesh, id, flags)));

  withShowFlags(withId("show", "print a job's call and its results so far, without waiting", showStoredJob));

  withDiffAction(job.command("diff"))
    .description("print a job's commonest result, and how each other result differs from it")
    .argument("<id>", idHelp)
    .addHelpText("after", examples(`muster job diff ${exampleId}`));

  const watch = withId(
    "watch",
    "print a job's results from its start, and wait for the rest; Ctrl-C leaves it running",
    async (mesh, id, flags) => {
      process.exitCode = exitCodeOf(await showJob(mesh.watch(id), flags));
    },
  );
  withExitOptions(watch);

  for (const [name, description] of [
    ["pause", "have a rollout start no more runs; those under way go on"],
    ["resume", "let a paused rollout go on"],
  ] as const) {
    job
      .command(name)
      .description(description)
      .argument("<id>", idHelp)
      .option("--json", "print the job as one line of JSON")
      .addHelpText("after", examples(`muster job ${name} ${exampleId}`))
      .action((id: string, { json }: Flags, command: Command) =>
        withMesh(command, async (mesh) => {
          const changed = await mesh.watch(id)[name]();
          if (json) printJson(changed);
          else print(summaryOf(changed));
        }),
      );
  }

  withId("cancel", "stop a job, and report what stopped", cancel).option(
    "--async",
    "return without waiting for the agents to confirm",
  );

  withId("retry", "publish a job again for the members on which it did not succeed", (mesh, id, flags) =>
    waitForJob(mesh.retry(id, { includeLost: flags.includeLost, requestId: flags.requestId }), flags),
  )
    .option("--include-lost", "also retry where the run was lost, and so may have happened")
    .option("--request-id <id>", "make a retry safe: the same id gives the same job")
    .option("--async", "print the new job's id and return");

  addHistoryCommand(program);
}

async function cancel(mesh: Mesh, id: string, flags: Flags): Promise<void> {
  const handle = mesh.watch(id);
  const { stopped, state } = await handle.cancel();
  if (!stopped && state !== "running") warn(`the job ${id} had already ended`);
  // A lost run is one whose end no agent has confirmed.
  if (!flags.async && (await showJob(handle, flags)).counts.lost > 0) process.exitCode = exitCodes.runsFailed;
}
