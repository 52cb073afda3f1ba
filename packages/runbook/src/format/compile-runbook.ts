import { quote } from "@muster/base";
import { checkName, limits } from "@muster/protocol";
import { checkTargetSyntax } from "@muster/targeting";
import { opening } from "../expressions/template.ts";
import { compilePattern, variableOf, whyNotValue } from "../parameters.ts";
import type { Parameter, Rollout, Runbook, Stage, Step } from "../runbook.ts";
import { compileAction } from "./compile-action.ts";
import type { Location } from "./location.ts";
import type { ParameterFile, RunbookFile, StageFile } from "./schema.ts";

const descriptionLength = 2000;

/** Makes the checks that look at more than one value. The answer is of use only if nothing was reported. */
export function compileRunbook(file: RunbookFile, root: Location, fileExists: (path: string) => boolean): Runbook {
  const { name, description = "", approvals = 0 } = file;
  root.at("name").attempt(() => checkName("the name", name));
  checkDescription(description, root);
  const parameters = compileParameters(file.parameters ?? {}, root.at("parameters"));
  const stageFiles = stagesOf(file, root);
  const ids = stageFiles.flatMap(([stage]) => stage.steps).map(({ id }, i) => id ?? `step_${i + 1}`);
  if (ids.length > limits.runbookSteps) {
    root.report(`the runbook has ${ids.length} steps, and the limit is ${limits.runbookSteps}`);
    return { name, description, approvals, parameters, stages: [], steps: [] };
  }

  const steps: Step[] = [];
  const names = { parameters, steps: ids, fileExists };
  const stages = stageFiles.map(([stage, location]): Stage => {
    checkTarget(stage.target, location.at("target"));
    if ((stage.name?.length ?? 0) > limits.nameLength)
      location.at("name").report(`it is over the limit of ${limits.nameLength} characters`);
    const positions = stage.steps.map(({ id: _, undo, ...action }, i) => {
      const [at, position] = [location.at("steps", i), steps.length];
      const id = ids[position] ?? "";
      if (!/^[a-z_][\w-]{0,62}$/i.test(id))
        at.at("id").report(`${quote(id)} must begin with a letter, and have at most 63 letters, digits, "_" and "-"`);
      if (ids.indexOf(id) < position) at.at("id").report(`an earlier step has the id ${id} too`);
      steps.push({
        id,
        ...compileAction(action, { ...names, finished: position }, at),
        undo: undo && compileAction(undo, { ...names, finished: position + 1 }, at.at("undo")),
      });
      return position;
    });
    const rollout = stage.rollout && compileRollout(stage.rollout, location.at("rollout"));
    return { name: stage.name ?? "", target: stage.target, rollout, steps: positions };
  });
  return { name, description, approvals, parameters, stages, steps };
}

function stagesOf({ stages, target, rollout, steps }: RunbookFile, root: Location): [StageFile, Location][] {
  if (stages) {
    for (const [key, value] of Object.entries({ target, rollout, steps })) {
      if (value !== undefined) root.at(key).report("a runbook with stages has this in each stage, and not at the top");
    }
    return stages.map((stage, i) => [stage, root.at("stages", i)]);
  }
  if (target === undefined) root.at("target").report("it is missing: name the members, as in target: I@role:web");
  if (steps === undefined) root.at("steps").report("it is missing");
  return steps ? [[{ target: target ?? "*", rollout, steps }, root]] : [];
}

function checkTarget(target: string, location: Location): void {
  if (target.includes(opening)) location.report(`a target cannot have ${opening} }}: narrow it with --limit`);
  else location.attempt(() => checkTargetSyntax(target));
}

function checkDescription(description: string, location: Location): void {
  if (description.length > descriptionLength)
    location.at("description").report(`it is over the limit of ${descriptionLength} characters`);
}

function compileRollout(file: NonNullable<StageFile["rollout"]>, location: Location): Rollout {
  const {
    batch = [],
    wait: waitMs = 0,
    max_failures: maxFailures = { value: 0, isPercent: false },
    canary,
    order,
  } = file;
  if (canary !== undefined) checkTarget(canary, location.at("canary"));
  if (batch.length === 0 && order) location.at("order").report("it needs a batch, for all start at once without one");
  if (batch.length === 0 && canary === undefined && waitMs > 0)
    location.at("wait").report("it needs a batch, for all start at once without one");
  return { batch, waitMs, maxFailures, canary, order };
}

function compileParameters(files: Readonly<Record<string, ParameterFile>>, location: Location): Parameter[] {
  const entries = Object.entries(files);
  if (entries.length > limits.runbookParameters) {
    location.report(`there are ${entries.length}, and the limit is ${limits.runbookParameters}`);
    return [];
  }
  return entries.map(([name, file], i) => {
    const namesake = entries.slice(0, i).find(([other]) => variableOf(other) === variableOf(name));
    if (namesake) location.at(name).report(`${namesake[0]} would be ${variableOf(name)} too`);
    return compileParameter(name, file, location.at(name));
  });
}

function compileParameter(name: string, file: ParameterFile, location: Location): Parameter {
  const { type = "text", description = "", required = false, default: defaultValue, choices = [], pattern } = file;
  const parameter = { name, type, description, required, defaultValue, choices, pattern };
  if (!/^[a-z]\w{0,62}$/i.test(name))
    location.report('a name must begin with a letter, and have at most 63 letters, digits and "_"');
  checkDescription(description, location);
  if (type === "choice" && choices.length === 0) location.report("a choice needs its choices, as in choices: [a, b]");
  if (type !== "choice" && choices.length > 0) location.at("choices").report("they need type: choice");
  if (pattern !== undefined && !checkPattern(pattern, location.at("pattern"))) return parameter;
  if (defaultValue === undefined) return parameter;
  const problem = whyNotValue(parameter, defaultValue);
  if (type === "secret") location.at("default").report("a secret can have none, since viewers read the runbook");
  else if (required) location.at("default").report("a required parameter can have none: remove one of the two");
  else if (problem) location.at("default").report(`it ${problem}`);
  return parameter;
}

function checkPattern(pattern: string, location: Location): boolean {
  if (pattern.length <= limits.patternLength) return location.attempt(() => compilePattern(pattern)) !== undefined;
  location.report(`it is over the limit of ${limits.patternLength} characters`);
  return false;
}
