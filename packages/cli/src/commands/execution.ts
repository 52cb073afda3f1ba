import type { Execution, ExecutionDetails, ExecutionFilter, Mesh, PageOptions, Result } from "@muster/client";
import { executionStates } from "@muster/protocol";
import { foldIds, plainLine, shellWord } from "@muster/text";
import { Argument, type Command, Option } from "commander";
import {
  adviceFor,
  approvalTextOf,
  executionSummaryOf,
  memberCountsOf,
  stateTextOf,
  stepLabelOf,
} from "../display/execution-text.ts";
import { planLinesOf } from "../display/plan-text.ts";
import { statusTextOf } from "../display/result-text.ts";
import { type ExecutionDisplayOptions, showExecution } from "../display/show-execution.ts";
import { StepGrid } from "../display/step-grid.ts";
import { paint, print, printFields, printJson, printTable, timeText, warn } from "../display/terminal.ts";
import { exitCodes } from "../exit-codes.ts";
import { asInteger, examples, withMesh } from "../options.ts";

interface WatchFlags extends ExecutionDisplayOptions {
  readonly failOnChange?: boolean;
}

export function withExecutionDisplay(command: Command): Command {
  return command
    .option("--json", "print one line of JSON for each step on each member, and nothing else")
    .option("-v, --verbose", "print all that a module returned")
    .option("--fail-on-change", "exit with 1 if any step changed something, or with --check would");
}

export function exitCodeOfExecution({ state, counts }: Execution, { failOnChange }: WatchFlags): number {
  return state === "succeeded" && !(failOnChange && counts.changed > 0) ? exitCodes.success : exitCodes.runsFailed;
}

export function addExecutionCommands(program: Command): void {
  const execution = program
    .command("execution")
    .description("list, follow, steer and approve the executions of runbooks")
    .addHelpText("after", examples("muster execution list", "muster execution watch 3f2a"));
  const about = (name: string, description: string, example = ""): Command =>
    execution
      .command(name)
      .description(description)
      .argument("<id>", "the execution's id, or a unique prefix of it")
      .addHelpText("after", examples(`muster execution ${name} 3f2a${example}`));
  const steer = (command: Command, change: (mesh: Mesh) => Promise<Execution>): Promise<void> =>
    withMesh(command, async (mesh) => {
      const changed = await change(mesh);
      print(executionSummaryOf(changed));
      if (changed.state === "awaiting_approval") warn(adviceFor(changed) ?? "");
    });

  execution
    .command("list")
    .description("list executions, newest first")
    .option("--runbook <name>", "only those of this runbook")
    .addOption(new Option("--state <state>", "only those in this state").choices(executionStates))
    .option("--limit <n>", "how many to list", asInteger(1), 20)
    .option("--page <token>", "go on where an earlier listing stopped")
    .option("--json", "print one line of JSON for each execution")
    .addHelpText("after", examples("muster execution list --state awaiting_approval"))
    .action(({ json, ...filter }: ExecutionFilter & PageOptions & { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const { executions, next } = await mesh.executions.list(filter);
        if (json) executions.forEach(printJson);
        else printTable(["ID", "STARTED", "BY", "RUNBOOK", "STATE", "MEMBERS"], executions.map(rowOf));
        if (next) warn(`for older executions, add --page ${next}`);
      }),
    );

  about("show", "show what an execution runs, where, and how far each member has come")
    .option("--json", "print it as one line of JSON")
    .action((id: string, { json }: { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => (json ? printJson : printDetails)(await mesh.executions.get(id))),
    );

  withExecutionDisplay(about("watch", "follow an execution from its start; Ctrl-C only stops watching")).action(
    (id: string, flags: WatchFlags, command: Command) =>
      withMesh(command, async (mesh) => {
        process.exitCode = exitCodeOfExecution(await showExecution(mesh.executions.watch(id), flags), flags);
      }),
  );

  about("pause", "start no more steps; those under way go on").action((id: string, _flags, command: Command) =>
    steer(command, (mesh) => mesh.executions.pause(id)),
  );

  about("resume", "end a pause, or take up a failed execution where each member left off").action(
    (id: string, _flags, command: Command) => steer(command, (mesh) => mesh.executions.resume(id)),
  );

  about("cancel", "stop the steps under way, and start no more")
    .option("--undo", "also undo the finished steps of the members that are part of the way through")
    .action((id: string, { undo }: { undo?: boolean }, command: Command) =>
      steer(command, (mesh) => mesh.executions.cancel(id, { undo })),
    );

  about("resolve", "say how a member's lost step ended, once you have looked", " web-2 succeeded")
    .argument("<member>", "the member's id")
    .addArgument(new Argument("<status>").choices(["succeeded", "failed"]))
    .action((id: string, member: string, status: "succeeded" | "failed", _flags, command: Command) =>
      steer(command, (mesh) => mesh.executions.resolve(id, member, status)),
    );

  about("approve", "approve somebody else's request, after reading it with show").action(
    (id: string, _flags, command: Command) => steer(command, (mesh) => mesh.executions.approve(id)),
  );

  about("reject", "refuse a request", " --reason 'not during the sale'")
    .option("--reason <text>", "say why")
    .action((id: string, { reason }: { reason?: string }, command: Command) =>
      steer(command, (mesh) => mesh.executions.reject(id, reason)),
    );
}

function rowOf(execution: Execution): string[] {
  const { id, createdAt, startedBy, runbook, check } = execution;
  const name = `${runbook}${check ? " (check)" : ""}`;
  return [id, timeText(createdAt), startedBy, name, stateTextOf(execution), memberCountsOf(execution)];
}

function printDetails(execution: ExecutionDetails): void {
  const {
    runbook,
    version,
    check,
    startedBy,
    schedule,
    createdAt,
    parameters,
    secrets = [],
    limit,
    plan,
    steps,
  } = execution;
  const values = [
    ...Object.entries(parameters).map(([name, value]) => `${name}=${shellWord(value)}`),
    ...secrets.map((name) => `${name}=(secret)`),
  ];
  printFields({
    runbook: `${runbook}, version ${version}${check ? ", as a check" : ""}`,
    started: `${timeText(createdAt)} by ${startedBy}${schedule ? `, through the schedule ${schedule}` : ""}`,
    parameters: values.join(" "),
    limit,
    approval: approvalTextOf(execution),
  });
  print(["", ...planLinesOf(plan), ""].join("\n"));
  if (steps.length > 0) {
    const grid = new StepGrid(plan);
    for (const state of steps) grid.set(state);
    print([...grid.lines(process.stdout.columns), ...failureLinesOf(execution), ""].join("\n"));
  }
  print(paint("bold", executionSummaryOf(execution)));
  const advice = adviceFor(execution);
  if (advice) warn(advice);
}

function failureLinesOf({ steps }: ExecutionDetails): string[] {
  const groups = new Map<string, string[]>();
  for (const state of steps.filter(({ status }) => !["succeeded", "skipped", "running"].includes(status))) {
    const status = statusTextOf({ ...state, status: state.status as Result["status"] });
    const text = `${plainLine(stepLabelOf(state))}: ${status}${state.job ? ` (job ${state.job})` : ""}`;
    groups.set(text, groups.get(text) ?? []);
    groups.get(text)?.push(state.agent);
  }
  return [...groups].map(([text, ids]) => `${paint("bold", foldIds(ids))} ${text}`);
}
