import { excerpt } from "@muster/base";
import type { Job, JobHandle } from "@muster/client";
import { MusterError } from "@muster/protocol";
import { type Command, Option } from "commander";
import { foldIds } from "./fold-ids.ts";
import { Progress } from "./progress.ts";
import { isBarMoving } from "./progress-bar.ts";
import { summaryOf } from "./result-text.ts";
import { paint, print, printed, showStatus, warn } from "./terminal.ts";
import { blockView, FoldedView, FollowView, jsonView, type View } from "./views.ts";

export interface DisplayOptions {
  readonly json?: boolean;
  readonly follow?: boolean;
  readonly fold?: boolean;
}

export function withDisplayOptions(command: Command): Command {
  return command
    .option("--json", "print one line of JSON for each result, and nothing else")
    .addOption(new Option("--follow", "print output line by line as it is written").conflicts("json"))
    .option("--fold", "print one block for the members whose output is the same (default in a terminal)")
    .option("--no-fold", "print a block for each member");
}

function viewFor({ json, follow, fold = process.stdout.isTTY }: DisplayOptions): View {
  if (json) return jsonView;
  if (follow) return new FollowView();
  return fold ? new FoldedView() : blockView;
}

/** Shows a job's results as they arrive, then one summary line. Returns the job as it then stands. */
export async function showJob(handle: JobHandle, options: DisplayOptions): Promise<Job> {
  const view = viewFor(options);
  const progress = new Progress();
  let job: Job | undefined;
  const timer = setInterval(() => job && !isBarMoving() && showStatus(progress.line), 100);
  try {
    for await (const event of handle.events()) {
      if (event.type === "job") job = event.job;
      if (event.type === "interrupted") warn(`${event.reason}; waiting for it to come back`);
      progress.count(event);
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
  if (!options.json) print(paint("bold", summaryOf(job)));
  return job;
}

export function warnOfUnknownIds(ids: readonly string[]): void {
  if (ids.length > 0) warn(`no member has the id ${excerpt(foldIds(ids), 500)}`);
}
