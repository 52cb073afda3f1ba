import { excerpt } from "@muster/base";
import type { Job, JobHandle } from "@muster/client";
import { invalid, MusterError } from "@muster/protocol";
import { foldIds } from "@muster/text";
import { type Command, Option } from "commander";
import { moduleTextOf } from "./module-text.ts";
import { Progress } from "./progress.ts";
import { isBarMoving } from "./progress-bar.ts";
import { pushTextOf } from "./push-text.ts";
import { rawExitCodeOf, rawView } from "./raw-view.ts";
import { asResultKinds, hasChanged, isOneOf, type ResultKind } from "./result-kinds.ts";
import { summaryOf } from "./result-text.ts";
import { paint, print, printed, showStatus, warn } from "./terminal.ts";
import { blockView, FoldedView, FollowView, jsonView, type Summarise, type View } from "./views.ts";

export interface DisplayOptions {
  readonly json?: boolean;
  readonly follow?: boolean;
  readonly fold?: boolean;
  readonly verbose?: boolean;
  readonly only?: readonly ResultKind[];
  /** Some modules return a diff that nobody asked for. It is shown unless this is false. */
  readonly diff?: boolean;
  readonly raw?: boolean;
  readonly failOnChange?: boolean;
}

/** A job, and what its results mean for the command's exit code. */
export interface ShownJob extends Job {
  readonly rawExitCode: number | undefined;
  readonly failsForChange: boolean;
}

export function withDisplayOptions(command: Command): Command {
  const only = new Option(
    "--only <results>",
    "print only these results, such as failed,changed; the summary counts all",
  );
  return command
    .option("--json", "print one line of JSON for each result, and nothing else")
    .addOption(new Option("--follow", "print output line by line as it is written").conflicts("json"))
    .option("--fold", "print one block for the members whose output is the same (default in a terminal)")
    .option("--no-fold", "print a block for each member")
    .addOption(only.argParser(asResultKinds).conflicts(["follow", "async"]))
    .option("-v, --verbose", "print all that a module returned");
}

/** For a command whose exit code tells how a job ended. */
export function withExitOptions(command: Command): Command {
  const raw = new Option("--raw", "for one member: give its exact bytes on stdout and stderr, and its exit code");
  const failOnChange = new Option(
    "--fail-on-change",
    "exit with 1 if any run changed something, or with --check would",
  );
  return command
    .addOption(raw.conflicts(["json", "follow", "only", "async"]))
    .addOption(failOnChange.conflicts("async"));
}

function viewFor({ json, follow, raw, fold = process.stdout.isTTY }: DisplayOptions, summarise: Summarise): View {
  if (json) return jsonView;
  if (raw) return rawView;
  if (follow) return new FollowView(summarise);
  return fold ? new FoldedView(summarise) : blockView(summarise);
}

/** Shows a job's results as they arrive, then one summary line. Returns the job as it then stands. */
export async function showJob(handle: JobHandle, options: DisplayOptions): Promise<ShownJob> {
  const { raw, only, verbose, diff = true } = options;
  const progress = new Progress();
  let job: Job | undefined;
  let rawExitCode: number | undefined;
  // The mesh's own count leaves out a pull, whose changes happen here.
  let sawChange = false;
  const view = viewFor(options, (result) =>
    job && !verbose ? (pushTextOf(job.function, result) ?? moduleTextOf(job.function, result, diff)) : undefined,
  );
  const timer = setInterval(() => job && !raw && !isBarMoving() && showStatus(progress.line), 100);
  try {
    for await (const event of handle.events()) {
      if (event.type === "job") {
        if (raw) checkRawCanShow(event.job);
        notePause(job, event.job);
        job = event.job;
      }
      if (event.type === "interrupted") warn(`${event.reason}; waiting for it to come back`);
      progress.count(event);
      if (event.type === "result") {
        sawChange ||= hasChanged(event.result);
        if (raw) rawExitCode = rawExitCodeOf(event.result);
        if (only && !isOneOf(only, event.result)) continue;
      }
      view.show(event);
      await printed();
    }
  } finally {
    clearInterval(timer);
    view.flush?.();
    showStatus("");
  }
  if (job === undefined) throw new MusterError("INTERNAL", "the mesh answered without the job");
  if (job.withheld) warn("this job is sensitive: only its publisher sees its output, and only until it is erased");
  if (!options.json && !raw) print(paint("bold", summaryOf(job)));
  return { ...job, rawExitCode, failsForChange: Boolean(options.failOnChange && (sawChange || job.changed)) };
}

function checkRawCanShow({ id, counts, withheld }: Job): void {
  if (counts.total > 1) throw invalid(`--raw is for one member, and the job ${id} has ${counts.total}`);
  if (withheld)
    throw new MusterError("PERMISSION_DENIED", `the output of the sensitive job ${id} is withheld or erased`);
}

function notePause(before: Job | undefined, job: Job): void {
  if (job.paused && !before?.paused) warn(`the rollout is paused; to go on: muster job resume ${job.id}`);
  if (before?.paused && !job.paused && job.state === "running" && !job.stopped) warn("the rollout goes on");
}

export function warnOfUnknownIds(ids: readonly string[]): void {
  if (ids.length > 0) warn(`no member has the id ${excerpt(foldIds(ids), 500)}`);
}
