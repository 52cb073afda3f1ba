import { isDeeperThan, isJsonObject, quote } from "@muster/base";
import { checkName, checkUserName, limits } from "@muster/protocol";
import { Expression } from "../expressions/expression.ts";
import { opening, Template, type TemplateTree } from "../expressions/template.ts";
import { type Action, fileUsedBy, type Work } from "../runbook.ts";
import { checkReference, checkVariables, type Names, readsUntrusted } from "./check-references.ts";
import { checkComparisons, checkCondition } from "./check-types.ts";
import { type Code, codeIn } from "./code-arguments.ts";
import type { Location } from "./location.ts";
import type { ActionFile } from "./schema.ts";

const kinds = ["sh", "exec", "run", "push", "wait", "reboot"] as const;
const callOptions = ["on", "retry", "user", "cwd", "env", "timeout"] as const;

/** The keys that each kind may have, besides itself and `when`. */
const optionsOf: Record<(typeof kinds)[number], readonly (keyof ActionFile)[]> = {
  sh: [...callOptions, "ok_exit"],
  exec: [...callOptions, "ok_exit"],
  run: [...callOptions, "ok_exit", "args", "with"],
  push: callOptions,
  wait: [],
  reboot: ["user", "env"],
};

const defaultRetryMs = 1000;
const defaultRebootMs = 600_000;
const braces = `${opening} }}`;

const useEnv = `: pass the value in env, and use it as "$NAME"; a parameter is already there as "$PARAM_NAME"`;
const adviceOn: Partial<Record<Code["what"], string>> = {
  "the program's name": "",
  "a part of the command": ": if it is an argument of the program, put -- before the program's name",
};

export function compileAction(file: ActionFile, names: Names, location: Location): Action {
  const { on, user, retry, cwd, timeout: timeoutMs, ok_exit: okExitCodes = [] } = file;
  checkKeys(file, location);
  const templates = new Templates(names, on !== undefined);
  if (on !== undefined && isLiteral(on, location.at("on")))
    location.at("on").attempt(() => checkName("the one id", on));
  if (user !== undefined && isLiteral(user, location.at("user")))
    location.at("user").attempt(() => checkUserName(user));
  const variables = Object.entries(file.env ?? {}).map(([name, value]) => {
    const at = location.at("env", name);
    if (!/^[a-z_]\w*$/i.test(name)) at.report('the name of a variable has only letters, digits and "_"');
    if (name.startsWith("PARAM_")) at.report("names that begin with PARAM_ are for the parameters");
    return [name, templates.read(value, at)];
  });
  const unset = checkVariables(file.sh ?? "", names);
  if (unset) location.at("sh").report(unset);
  const work = workOf(file, templates, location);
  const { path } = fileUsedBy(work) ?? {};
  if (path !== undefined && !names.fileExists(path)) {
    location
      .at(file.push ? "push" : "args")
      .report(`there is no file ${quote(path)}: a path is relative to the runbook's own`);
  }
  return {
    work,
    when: file.when === undefined ? undefined : templates.condition(file.when, location.at("when")),
    on,
    retry: retry && { times: retry.times, everyMs: retry.every ?? defaultRetryMs },
    user,
    cwd: cwd === undefined ? undefined : templates.read(cwd, location.at("cwd")),
    env: Object.fromEntries(variables),
    timeoutMs,
    okExitCodes,
    expressions: templates.expressions,
  };
}

function checkKeys(file: ActionFile, location: Location): void {
  const [kind, second] = kinds.filter((each) => file[each] !== undefined);
  if (kind === undefined) location.report(`a step needs one of ${kinds.join(", ")}`);
  else if (second) location.at(second).report(`this step is already a ${kind}: make two steps`);
  else {
    const allowed: readonly string[] = [kind, "when", ...optionsOf[kind]];
    for (const key of Object.keys(file).filter((each) => !allowed.includes(each))) {
      location.at(key).report(`it does not go with ${kind}`);
    }
  }
}

function isLiteral(text: string, location: Location, advice = ""): boolean {
  if (text.includes(opening)) location.report(`it cannot have ${braces}${advice}`);
  return !text.includes(opening);
}

function workOf(file: ActionFile, templates: Templates, location: Location): Work {
  const { sh, exec, run, push, reboot, wait = 0 } = file;
  if (sh !== undefined) return callOf("cmd.run", [sh], {}, templates, () => location.at("sh"));
  if (exec) return callOf("cmd.exec", exec, {}, templates, (...path) => location.at("exec", ...path.slice(1)));
  if (run !== undefined) {
    if (isLiteral(run, location.at("run")) && !/^\w[\w.-]{0,252}$/.test(run))
      location
        .at("run")
        .report(`${quote(run)} is not the name of a function, such as test.ping: for a command, use sh`);
    return callOf(run, file.args ?? [], file.with ?? {}, templates, (...path) => location.at(...path));
  }
  if (push) {
    const { from, to, mode, owner } = push;
    isLiteral(from, location.at("push", "from"), ", since the file is stored when the runbook is added");
    if (owner !== undefined) isLiteral(owner, location.at("push", "owner"));
    return { kind: "push", from, to: templates.read(to, location.at("push", "to")), mode, owner };
  }
  if (!reboot) return { kind: "wait", ms: wait };
  const { within: withinMs = defaultRebootMs, command = "reboot" } = reboot;
  isLiteral(command, location.at("reboot", "command"));
  return { kind: "reboot", withinMs, command };
}

/** `locate` takes a path that begins with "args" or "with". */
function callOf(
  name: string,
  args: readonly string[],
  kwargs: Readonly<Record<string, unknown>>,
  templates: Templates,
  locate: (...path: PropertyKey[]) => Location,
): Work {
  const code = codeIn(name, args, kwargs).find(({ value }) => JSON.stringify(value).includes(opening));
  if (code) locate(...code.path).report(`${braces} could become ${code.what}${adviceOn[code.what] ?? useEnv}`);
  if (["file.push", "file.pull"].includes(name)) locate("run").report(`${name} needs the caller's files: use push`);
  const script = name === "cmd.script" ? args[0] : undefined;
  if (name === "cmd.script" && script === undefined) locate("run").report("cmd.script needs its script in args");
  const isTooDeep = isDeeperThan(kwargs, limits.jsonDepth);
  if (isTooDeep) locate("with").report(`it is nested more than ${limits.jsonDepth} deep`);
  return {
    kind: "call",
    function: name,
    args: args.map((arg, i) => templates.read(arg, locate("args", i))),
    kwargs: templates.map(isTooDeep ? {} : kwargs, locate("with")),
    script,
  };
}

/** Reads the templates of one action, checks what they refer to, and collects their expressions. */
class Templates {
  readonly expressions: Expression[] = [];
  readonly #names: Names;
  readonly #isDelegated: boolean;

  constructor(names: Names, isDelegated: boolean) {
    this.#names = names;
    this.#isDelegated = isDelegated;
  }

  read(text: string, location: Location): Template {
    if (text.includes("\0")) location.report("it holds a NUL character");
    if (/(?<!\$)\{\{\s*(params|member|steps)\b/.test(text))
      location.report(`an expression is written ${braces}, with a $`);
    const template = location.attempt(() => new Template(text)) ?? new Template("");
    for (const expression of template.expressions) {
      this.#add(expression, location);
      if (this.#isDelegated && expression.references.some(readsUntrusted)) {
        location.report("a step with on takes in no facts or output, since a member could forge them: use a label");
      }
    }
    return template;
  }

  map(values: Readonly<Record<string, unknown>>, location: Location): Record<string, TemplateTree> {
    const treeOf = (value: unknown, at: Location): TemplateTree => {
      if (Array.isArray(value)) return value.map((item, i) => treeOf(item, at.at(i)));
      return isJsonObject(value) ? this.map(value, at) : this.read(String(value ?? ""), at);
    };
    const entries = Object.entries(values).filter(([key]) => isLiteral(key, location.at(key), " in a key"));
    return Object.fromEntries(entries.map(([key, value]) => [key, treeOf(value, location.at(key))]));
  }

  /** Those who know GitHub Actions put a condition in `${{ }}` too. */
  condition(text: string, location: Location): Expression | undefined {
    const expression = location.attempt(() => new Expression(text.replace(/^\s*\$\{\{(.*)\}\}\s*$/s, "$1")));
    if (expression === undefined) return undefined;
    this.#add(expression, location);
    const problem = checkCondition(expression, this.#names);
    if (problem) location.report(problem);
    return expression;
  }

  #add(expression: Expression, location: Location): void {
    this.expressions.push(expression);
    const problems = new Set(expression.references.map((reference) => checkReference(reference, this.#names)));
    for (const problem of [...problems, ...checkComparisons(expression, this.#names)])
      if (problem) location.report(problem);
  }
}
