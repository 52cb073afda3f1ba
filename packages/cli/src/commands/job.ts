import { excerpt } from "@muster/base";
import type { Job, JobFilter, Mesh } from "@muster/client";
import { type Command, Option } from "commander";
import { foldIds } from "../display/fold-ids.ts";
import { plainLine } from "../display/plain-text.ts";
import { countsOf } from "../display/result-text.ts";
import { type DisplayOptions, showJob, withDisplayOptions, withExitOptions } from "../display/show-job.ts";
import { paint, print, printJson, printTable, warn } from "../display/terminal.ts";
import { exitCodes } from "../exit-codes.ts";
import { asInteger, examples, parseChanges, withMesh } from "../options.ts";
import { exitCodeOf, waitForJob } from "./wait-for-job.ts";

type ListFlags = JobFilter & { readonly json?: boolean; readonly limit: number; readonly page?: string };
type Flags = DisplayOptions & { readonly async?: boolean; readonly includeLost?: boolean; readonly requestId?: string };

const exampleId = "6f1c0d9e2b7a48c35e01";

export function addJobCommands(program: Command): void {
  const job = program
    .command("job")
    .description("list, read, watch, cancel and retry jobs")
    .addHelpText("after", examples("muster job list", `muster job watch ${exampleId}`));

  job
    .command("list")
    .description("list jobs, newest first")
    .addOption(new Option("--state <state>", "only jobs in this state").choices(["running", "succeeded", "failed"]))
    .option("--function <name>", "only jobs of this function")
    .option("--publisher <name>", "only jobs published with the token of this name")
    .option("--limit <n>", "how many to list", asInteger(1), 20)
    .option("--page <token>", "go on where an earlier listing stopped")
    .option("--json", "print one line of JSON for each job")
    .addHelpText("after", examples("muster job list --state failed --limit 5"))
    .action(({ json, ...filter }: ListFlags, command: Command) =>
      withMesh(command, async (mesh) => {
        const { jobs, next } = await mesh.jobs(filter);
        if (json) jobs.forEach(printJson);
        else printTable(["ID", "PUBLISHED", "BY", "TARGET", "CALL", "RUNS"], jobs.map(rowOf));
        if (next) warn(`for older jobs, add --page ${next}`);
      }),
    );

  for (const [name, what] of [
    ["label", "label"],
    ["annotate", "annotation"],
  ] as const) {
    job
      .command(name)
      .description(`set and remove ${what}s on a job`)
      .argument("<id>", "the job's id")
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
      .argument("<id>", "the job's id")
      .addHelpText("after", examples(`muster job ${name} ${exampleId}`))
      .action((id: string, flags: Flags, command: Command) => withMesh(command, (mesh) => action(mesh, id, flags)));

  withId("show", "print a job's results so far, without waiting", show);

  const watch = withId(
    "watch",
    "print a job's results from its start, and wait for the rest; Ctrl-C leaves it running",
    async (mesh, id, flags) => {
      process.exitCode = exitCodeOf(await showJob(mesh.watch(id), flags));
    },
  );
  withExitOptions(watch);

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
}

function callOf(job: Job): string {
  const call = `${job.function} ${job.sensitive ? "(sensitive)" : job.preview}`.trimEnd();
  return job.title ? `${job.title}: ${call}` : call;
}

function rowOf(job: Job): string[] {
  const published = job.createdAt.replace(/\.\d+Z$/, "Z");
  return [job.id, published, job.publisher, excerpt(job.target, 30), excerpt(callOf(job), 40), countsOf(job)];
}

async function show(mesh: Mesh, id: string, flags: Flags): Promise<void> {
  if (!flags.json) {
    const job = await mesh.job(id);
    // A token with a scope is not shown a target that reaches outside it.
    const target = job.target && ` on ${excerpt(job.target, 200)}`;
    print(paint("dim", plainLine(`${callOf(job)}${target}, by ${job.publisher} at ${job.createdAt}`)));
    const runs = job.state === "running" ? await mesh.runs(id) : [];
    for (const status of ["running", "sent", "held", "queued"]) {
      const ids = runs.filter((run) => run.status === status).map(({ agent }) => agent);
      if (ids.length > 0) print(`${paint("bold", foldIds(ids))}: ${status}`);
    }
  }
  await showJob(mesh.watch(id, { snapshot: true }), flags);
}

async function cancel(mesh: Mesh, id: string, flags: Flags): Promise<void> {
  const handle = mesh.watch(id);
  const { stopped, state } = await handle.cancel();
  if (!stopped && state !== "running") warn(`the job ${id} had already ended`);
  // A lost run is one whose end no agent has confirmed.
  if (!flags.async && (await showJob(handle, flags)).counts.lost > 0) process.exitCode = exitCodes.runsFailed;
}
