import { quote } from "@muster/base";
import { allowsRunbook, checkSha256, fromMs, invalid, MusterError, type RunbookFile } from "@muster/protocol";
import type { Runbook } from "@muster/runbook";
import { type Caller, describeCaller, expectCaller, type Handlers, scopeOf } from "@muster/runtime";
import type { Dependencies } from "../dependencies.ts";
import { type Engine, loadEngine, parseCached } from "./engine.ts";

/** The answer is the same whether or not the runbook exists. */
export function requireRunbook(caller: Caller, name: string): void {
  const scope = scopeOf(caller);
  if (allowsRunbook(scope, name)) return;
  const allowed = scope?.runbooks?.join(", ") || "none";
  const message = `the runbook ${quote(name)} is outside the scope of the ${describeCaller(caller)}, which allows ${allowed}`;
  throw new MusterError("PERMISSION_DENIED", message);
}

export function runbookHandlers({ runbooks, holds, clock, log }: Dependencies) {
  return {
    async CheckRunbook({ source }) {
      const engine = await loadEngine();
      const { runbook, problems } = engine.checkRunbook(source);
      return runbook ? { files: engine.filesOf(runbook) } : { problems: [...problems] };
    },

    async AddRunbook({ source, files: given }, call) {
      const engine = await loadEngine();
      const runbook = parseCached(engine, source);
      const files = filesFor(engine, runbook, given);
      const hold = await holds.place(
        files.flatMap(({ contents }) => contents),
        call,
      );
      const { name, description, approvals, stages, steps } = runbook;
      const summary = {
        name,
        description,
        approvals,
        parameters: runbook.parameters.map((parameter) => ({ ...parameter, choices: [...parameter.choices] })),
        targets: stages.map(({ target }) => target),
        steps: steps.map(({ id }) => id),
        addedBy: expectCaller(call.caller, "token").name,
        addedAt: fromMs(clock.wall),
      };
      const record = await runbooks.add(summary, { source, files }, hold);
      log.info({ runbook: name, version: record.version }, "added a runbook");
      return { runbook: record };
    },

    async ListRunbooks(request, { caller }) {
      const { records, nextPageToken } = await runbooks.list(request);
      return { runbooks: records.filter(({ name }) => allowsRunbook(scopeOf(caller), name)), nextPageToken };
    },

    async GetRunbook({ name }, { caller }) {
      requireRunbook(caller, name);
      const { record, source, files } = await runbooks.get(name);
      return { runbook: record, source, files: files.map(({ contents: _, ...file }) => file) };
    },

    async RemoveRunbook({ name }) {
      await runbooks.remove(name);
      return {};
    },
  } satisfies Partial<Handlers<"AutomationService">>;
}

function filesFor(engine: Engine, runbook: Runbook, given: readonly RunbookFile[]): RunbookFile[] {
  return engine.filesOf(runbook).map(({ path, script }) => {
    const file = given.find((each) => each.path === path && each.script === script);
    if (!file) throw invalid(`the runbook uses the local file ${quote(path)}: add it with \`muster runbook add FILE\``);
    checkSha256(file.sha256);
    return { ...file, contents: [...new Set([file.sha256, ...file.contents])] };
  });
}
