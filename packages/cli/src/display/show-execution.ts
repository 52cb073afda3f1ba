import { isJsonObject, type JsonObject } from "@muster/base";
import type { Execution, ExecutionHandle, ExecutionPlan, Result, StepResult, StepState } from "@muster/client";
import { MusterError } from "@muster/protocol";
import { skipTextOf } from "@muster/text";
import { adviceFor, executionSummaryOf, stepLabelOf } from "./execution-text.ts";
import { changedText, moduleTextOf } from "./module-text.ts";
import { pushTextOf } from "./push-text.ts";
import { bodyOf, type ResultText, statusTextOf, textOf } from "./result-text.ts";
import { StepGrid } from "./step-grid.ts";
import { paint, print, printed, printJson, showStatusLines, supportsEscapes, warn } from "./terminal.ts";
import { FoldedView } from "./views.ts";

export interface ExecutionDisplayOptions {
  readonly json?: boolean;
  readonly verbose?: boolean;
}

const redrawMs = 100;

/** A member goes on after a step that was skipped for one of these reasons. */
const passingReasons = ["condition_false", "check_unsupported"];

/** Shows an execution's results as they arrive, and in a terminal a live grid under them. Returns how it ended. */
export async function showExecution(
  handle: ExecutionHandle,
  { json, verbose }: ExecutionDisplayOptions,
): Promise<Execution> {
  const isLive = !json && supportsEscapes(process.stdout) && supportsEscapes(process.stderr);
  let [execution, grid, advice]: [Execution?, StepGrid?, string?] = [];
  let functions = new Map<string, string>();
  const textOfStep = (result: StepResult): ResultText =>
    stepTextOf(result, verbose ? "" : functions.get(stepLabelOf(result)));
  const folded = new FoldedView(
    (result) => textOfStep(result as StepResult),
    (result) => headingOf(result as StepResult),
  );
  const { columns = 80, rows = 24 } = process.stderr;
  const redraw = (): void =>
    showStatusLines(grid?.lines(process.stderr.columns || columns, (process.stderr.rows || rows) - 2) ?? []);
  const timer = isLive ? setInterval(redraw, redrawMs) : undefined;

  function showResult(result: StepResult): void {
    // The grid and the summary account for the steps that a member never reached.
    if (result.status === "skipped" && (isLive || !passingReasons.includes(result.reason ?? ""))) return;
    const text = textOfStep(result);
    if (!isLive) print(`${paint("bold", result.agent)} ${headingOf(result)}: ${text.status}${bodyOf(text)}`);
    else if (result.status !== "succeeded" || bodyOf(text) !== "")
      folded.show({ type: "result", result: result as Result });
  }

  try {
    for await (const event of handle.events()) {
      if (event.type === "plan") [grid, functions] = [new StepGrid(event.plan), functionsOf(event.plan)];
      else if (event.type === "interrupted") warn(`${event.reason}; waiting for it to come back`);
      else if (event.type === "result") (json ? printJson : showResult)(event.result);
      else if (event.type === "step") {
        grid?.set(event.state);
        if (event.state.retrying && !json && !isLive) print(retryTextOf(event.state));
      } else {
        execution = event.execution;
        const next = adviceFor(execution);
        if (next && next !== advice && !execution.finishedAt) warn(next);
        advice = next;
      }
      await printed();
    }
  } finally {
    clearInterval(timer);
    folded.flush();
    showStatusLines([]);
  }
  if (execution === undefined) throw new MusterError("INTERNAL", "the mesh answered without the execution");
  if (isLive) print(grid?.lines(process.stdout.columns || undefined).join("\n") ?? "");
  if (!json) print(paint("bold", executionSummaryOf(execution)));
  if (advice) warn(advice);
  return execution;
}

const headingOf = (result: StepResult): string => `${stepLabelOf(result)}${result.on ? ` (on ${result.on})` : ""}`;

function retryTextOf(state: StepState): string {
  const status = statusTextOf({ ...state, status: state.status as Result["status"] });
  return `${paint("bold", state.agent)} ${stepLabelOf(state)}: attempt ${state.attempt} ${status}; it will be tried again`;
}

function stepTextOf(given: StepResult, name = ""): ResultText {
  const result = {
    job: "",
    ...given,
    error: given.error ?? (given.status === "skipped" ? skipTextOf(given.reason) : undefined),
  };
  const hasPushed = name === "file.push" && result.status === "succeeded" && isJsonObject(result.value);
  const pushed = hasPushed && {
    ...textOf({ ...result, value: undefined }),
    status: changedText((result.value as JsonObject).changed),
  };
  const text = (name && (pushTextOf(name, result) ?? moduleTextOf(name, result, true))) || pushed || textOf(result);
  return given.resolvedBy ? { ...text, status: `${text.status}, as ${given.resolvedBy} says` } : text;
}

/** The function of each step that calls one by its name, or pushes. */
function functionsOf({ stages }: ExecutionPlan): Map<string, string> {
  const steps = stages.flatMap((stage) => stage.steps);
  return new Map(
    steps.flatMap(({ id, undo, ...step }) => [
      [id, step.function ?? ""],
      [`undo ${id}`, undo?.function ?? ""],
    ]),
  );
}
