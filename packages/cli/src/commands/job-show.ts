import type { Job, Mesh, Task, WatchFilter } from "@muster/client";
import { invalid, type StatusWord, statusWords } from "@muster/protocol";
import { foldIds } from "@muster/text";
import { type Command, Option } from "commander";
import { callLinesOf } from "../display/call-text.ts";
import { type DisplayOptions, showJob } from "../display/show-job.ts";
import { taskLinesOf } from "../display/task-text.ts";
import { paint, print, printJson } from "../display/terminal.ts";
import { asStatuses } from "./rollout-flags.ts";

export interface ShowFlags extends DisplayOptions {
  readonly status?: StatusWord[];
  readonly member?: string;
  readonly spec?: boolean;
}

export function withShowFlags(command: Command): Command {
  return command
    .option("--status <statuses>", "only the runs with one of these, such as failed,lost", (text) =>
      asStatuses(text, statusWords),
    )
    .option("--member <id>", "only this member's run")
    .addOption(
      new Option("--spec", "print the whole call as one JSON object, and no results").conflicts([
        "status",
        "member",
        "follow",
      ]),
    );
}

export async function showStoredJob(mesh: Mesh, id: string, flags: ShowFlags): Promise<void> {
  if (flags.spec) return printJson(await mesh.spec(id));
  const { member, status: statuses } = flags;
  const filter = { snapshot: true, member, statuses };
  if (member && !(await mesh.runs(id)).some(({ agent }) => agent === member)) {
    throw invalid(`the job ${id} has no run on ${member}`);
  }
  if (!flags.json) {
    const job = await mesh.job(id);
    for (const line of callLinesOf(job, await mesh.spec(job.id))) print(paint("dim", line));
    if (job.state === "running") await (job.play ? printTasksSoFar : printOpenRuns)(mesh, job, filter);
  }
  await showJob(mesh.watch(id, filter), flags);
}

async function printOpenRuns(mesh: Mesh, { id }: Job, { member, statuses }: WatchFilter): Promise<void> {
  const runs = (await mesh.runs(id)).filter(({ agent }) => agent === (member ?? agent));
  for (const status of ["running", "sent", "held", "queued"] as const) {
    const ids = runs.filter((run) => run.status === status).map(({ agent }) => agent);
    if (ids.length > 0 && (statuses?.includes(status) ?? true)) print(`${paint("bold", foldIds(ids))}: ${status}`);
  }
}

/** A host has no result until its play ends. */
async function printTasksSoFar(mesh: Mesh, { id }: Job, filter: WatchFilter): Promise<void> {
  const tasks = new Map<string, Task[]>();
  for await (const event of mesh.watch(id, filter).events()) {
    if (event.type !== "task") continue;
    const its = tasks.get(event.agent) ?? [];
    tasks.set(event.agent, its);
    its.push(event.task);
  }
  for (const [agent, its] of tasks) print([`${paint("bold", agent)}: running`, ...taskLinesOf(its)].join("\n  "));
}
