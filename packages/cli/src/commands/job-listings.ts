import type { HistoryRun, Job, JobFilter, PageOptions, TimeSpan } from "@muster/client";
import { formatDuration } from "@muster/protocol";
import { type Command, Option } from "commander";
import { previewOf } from "../display/call-text.ts";
import { countsOf } from "../display/result-text.ts";
import { printJson, printTable, timeText, warn } from "../display/terminal.ts";
import { asInteger, asPairs, examples, withMesh } from "../options.ts";
import { withTimeSpan } from "../when.ts";

type ListingFlags = TimeSpan & PageOptions & { readonly json?: boolean; readonly all?: boolean };
type JobFlags = ListingFlags & JobFilter & { readonly label?: Record<string, string> };

function withListingFlags(command: Command, item: string): Command {
  return withTimeSpan(command)
    .option("--all", "list the jobs that plays are made of too, as --json does")
    .option("--limit <n>", "how many to list", asInteger(1), 20)
    .option("--page <token>", "go on where an earlier listing stopped")
    .option("--json", `print one line of JSON for each ${item}`);
}

export function addJobList(job: Command): void {
  const list = job
    .command("list")
    .description("list jobs, newest first")
    .addOption(new Option("--state <state>", "only jobs in this state").choices(["running", "succeeded", "failed"]))
    .option("--function <name>", "only jobs of this function")
    .option("--publisher <name>", "only jobs published with the token of this name")
    .option("--member <id>", "only jobs with a run on this member")
    .option("--label <key=value>", "only jobs with this label; may be repeated", asPairs)
    .option("--parent <id>", "only the jobs that this play is made of");
  withListingFlags(list, "job")
    .addHelpText(
      "after",
      examples("muster job list --state failed --limit 5", "muster job list --member web-1 --since 12h"),
    )
    .action(({ json, all, label, ...filter }: JobFlags, command: Command) =>
      withMesh(command, async (mesh) => {
        const topLevel = !(json || all || filter.parent);
        const { jobs, next } = await mesh.jobs({ ...filter, labels: label, topLevel });
        if (json) jobs.forEach(printJson);
        else printTable(["ID", "PUBLISHED", "BY", "TARGET", "CALL", "RUNS"], jobs.map(rowOfJob));
        if (next) warn(`for older jobs, add --page ${next}`);
      }),
    );
}

export function addHistoryCommand(program: Command): void {
  const history = program
    .command("history")
    .description("list what has run on a member, newest first")
    .argument("<member>", "the member's id");
  withListingFlags(history, "run")
    .addHelpText("after", examples("muster history web-1 --since 12h"))
    .action((member: string, { json, all, ...filter }: ListingFlags, command: Command) =>
      withMesh(command, async (mesh) => {
        const { runs, next } = await mesh.history(member, { ...filter, topLevel: !(json || all) });
        if (json) runs.forEach(printJson);
        else if (runs.length > 0) printTable(["JOB", "PUBLISHED", "BY", "RESULT", "CALL", "TOOK"], runs.map(rowOfRun));
        if (next) warn(`for older runs, add --page ${next}`);
        if (runs.length > 0) return;
        const { unknownIds } = await mesh.members(`L@${member}`);
        warn(unknownIds.length > 0 ? `no member has the id ${member}` : `${member} has no such runs`);
      }),
    );
}

function rowOfJob(job: Job): string[] {
  const runs = `${countsOf(job)}${job.paused ? ", paused" : ""}`;
  return [job.id, timeText(job.createdAt), job.publisher, job.target, previewOf(job), runs];
}

function rowOfRun(run: HistoryRun): string[] {
  const { job, createdAt, publisher, status, exitCode, reason, changed, durationMs } = run;
  const why = status !== "failed" ? undefined : exitCode ? `exit ${exitCode}` : reason;
  const result = [status, why, changed && "changed"].filter(Boolean).join(", ");
  const took = durationMs === undefined ? "" : formatDuration(durationMs);
  return [job, timeText(createdAt), publisher, result, previewOf(run), took];
}
