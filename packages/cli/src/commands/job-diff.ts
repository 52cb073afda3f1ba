import type { ResultGroup, ResultStatus } from "@muster/client";
import { resultStatuses } from "@muster/protocol";
import { plainLine } from "@muster/text";
import type { Command } from "commander";
import { paintDiffLine } from "../display/diff-text.ts";
import { bodyOf, linesOf, statusTextOf, summaryOf } from "../display/result-text.ts";
import { paint, print, printJson, warn } from "../display/terminal.ts";
import { asInteger, withMesh } from "../options.ts";
import { asStatuses } from "./rollout-flags.ts";

interface Flags {
  readonly status?: ResultStatus[];
  readonly skip?: number;
  readonly json?: boolean;
}

export function withDiffAction(diff: Command): Command {
  return diff
    .option("--status <statuses>", "only the runs with one of these, such as succeeded", (text) =>
      asStatuses(text, resultStatuses),
    )
    .option("--skip <n>", "pass over this many of the results that differ", asInteger(0))
    .option("--json", "print one line of JSON for each group of equal results, the commonest first")
    .action((id: string, { status: statuses, skip = 0, json }: Flags, command: Command) =>
      withMesh(command, async (mesh) => {
        // The job is read first, so that it counts no result that the groups lack.
        const job = await mesh.job(id);
        const { commonest, groups, total } = await mesh.views.fold(job.id, { statuses, skip });
        if (commonest === undefined) warn("there are no results to compare");
        else if (json) [commonest, ...groups].forEach(printJson);
        else {
          const note =
            commonest.count > 1 ? " (the commonest)" : " (no two are equal: the rest are compared with this)";
          print(`${headingOf(commonest)}${total > 1 ? note : ""}${beginningOf(commonest)}`);
          for (const group of groups) print(`${headingOf(group)}${differenceOf(group)}`);
        }
        if (!json) print(summaryOf(job));
        const shown = skip + groups.length;
        if (shown < total - 1) warn(`${total - 1 - shown} more differ: add --skip ${shown}`);
      }),
    );
}

function headingOf(group: ResultGroup): string {
  return `${paint("bold", plainLine(group.memberRanges))}: ${statusTextOf(group)}${group.changed ? ", changed" : ""}`;
}

function beginningOf({ stdout, stderr, value, shortened }: ResultGroup): string {
  const body = bodyOf({ output: linesOf(stdout), errors: linesOf(stderr), value: linesOf(value), valueErrors: [] });
  return shortened ? `${body}\n  ${paint("dim", "…")}` : body;
}

/** A diff of two texts that share no line is harder to read than the text. */
function differenceOf(group: ResultGroup): string {
  if (!group.difference.some((line) => line.startsWith(" "))) return beginningOf(group);
  return group.difference
    .flatMap(linesOf)
    .map((line) => `\n  ${paintDiffLine(line)}`)
    .join("");
}
