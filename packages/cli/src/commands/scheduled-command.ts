import { quote } from "@muster/base";
import type { ScheduleOptions } from "@muster/client";
import { invalid } from "@muster/protocol";
import { Command } from "commander";
import { openStandardInput } from "../standard-input.ts";
import { addRunCommands, runOptionsOf } from "./run.ts";
import { addRunbookRun } from "./runbook-run.ts";

type Action = Pick<ScheduleOptions, "job" | "runbook" | "failOnChange">;

/** These are about a caller who waits, and a slot has none. */
const callersFlags = ["async", "dryRun", "requestId", "json", "follow", "fold", "only", "raw", "verbose"];

/** Reads the command that a schedule is to start, with the very flags that it has by itself. */
export async function parseScheduledCommand(words: readonly string[]): Promise<Action> {
  const [first = ""] = words;
  if (!["sh", "exec", "run"].includes(first) && words.slice(0, 2).join(" ") !== "runbook run") {
    const hint = first === "push" ? "; to push files, put the push in a runbook" : "";
    throw invalid(`a schedule starts sh, exec, run or runbook run, given after --, and not ${quote(first)}${hint}`);
  }
  let action: Action = {};
  function take(command: Command, what: Action): void {
    const flag = command.options.find(
      (option) =>
        callersFlags.includes(option.attributeName()) && command.getOptionValueSource(option.attributeName()) === "cli",
    );
    if (flag) throw invalid(`${flag.long} means nothing in a schedule`);
    action = { ...what, failOnChange: command.opts().failOnChange };
  }

  const program = new Command("muster schedule add NAME --").exitOverride();
  addRunCommands(program, words, async (command, target, name, call) => {
    const { requestId: _, ...options } = runOptionsOf(command, call);
    take(command, {});
    action = {
      ...action,
      job: { ...options, target, function: name, ...(command.opts().stdin && { stdin: openStandardInput() }) },
    };
  });
  addRunbookRun(program.command("runbook"), async (command, name, options) =>
    take(command, { runbook: { name, ...options } }),
  );
  await program.parseAsync(words, { from: "user" });
  return action;
}
