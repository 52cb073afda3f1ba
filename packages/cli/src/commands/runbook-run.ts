import type { RunbookCallOptions } from "@muster/client";
import { invalid, readTextFile } from "@muster/protocol";
import { type Command, Option } from "commander";
import { planLinesOf } from "../display/plan-text.ts";
import { type ExecutionDisplayOptions, showExecution } from "../display/show-execution.ts";
import { print, printJson, warn } from "../display/terminal.ts";
import { asPairs, examples, withMesh } from "../options.ts";
import { exitCodeOfExecution, withExecutionDisplay } from "./execution.ts";
import { cancellingOnInterrupt } from "./wait-for-job.ts";

interface Flags extends ExecutionDisplayOptions {
  readonly paramFile?: Record<string, string>;
  readonly limit?: string;
  readonly check?: boolean;
  readonly dryRun?: boolean;
  readonly async?: boolean;
  readonly requestId?: string;
  readonly failOnChange?: boolean;
}

export type OnRunbookCall = (command: Command, name: string, options: RunbookCallOptions) => Promise<void>;

/** `onCall` gets the call in place of the mesh, as when it is to be scheduled. */
export function addRunbookRun(runbook: Command, onCall: OnRunbookCall = run): void {
  const command = runbook
    .command("run")
    .description("take the runbook's members through its steps")
    .argument("<runbook>", "its name")
    .argument("[parameters...]", "each as KEY=VALUE")
    .option("--param-file <key=file>", "read a value, such as a secret, from a file; may be repeated", asPairs)
    .option("--limit <target>", "only those of the runbook's members that this matches too", asOnlyLimit)
    .option("--check", "run only the steps that can say what they would change, and change nothing")
    .option("--request-id <id>", "make a retry safe: the same id gives the same execution")
    .option("--dry-run", "print what would run where; run nothing")
    .addOption(new Option("--async", "print the execution's id and return").conflicts(["dryRun", "failOnChange"]));
  withExecutionDisplay(command)
    .addHelpText(
      "after",
      examples(
        "muster runbook run deploy version=1.4.0",
        "muster runbook run deploy version=1.4.0 --limit web-1 --dry-run",
      ),
    )
    .action((name: string, words: string[], { paramFile = {}, limit, check }: Flags) =>
      onCall(command, name, { parameters: parametersOf(words, paramFile), limit, check }),
    );
}

function asOnlyLimit(target: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw invalid('--limit is given twice: join the targets with "or" or "and"');
  return target;
}

/** No refusal repeats a word, which may be a secret. */
function parametersOf(words: readonly string[], files: Readonly<Record<string, string>>): Record<string, string> {
  const typed = words.map((word, i): [string, string] => {
    const at = word.indexOf("=");
    if (at < 1) throw invalid(`parameter ${i + 1} on the command line is not KEY=VALUE`);
    return [word.slice(0, at), word.slice(at + 1)];
  });
  const read = Object.entries(files).map(([key, path]): [string, string] => [
    key,
    readTextFile(path).replace(/\n+$/, ""),
  ]);
  const entries = [...typed, ...read];
  const twice = entries.find(([key], i) => entries.findIndex(([other]) => other === key) < i);
  if (twice) throw invalid(`the parameter ${twice[0]} is given twice`);
  return Object.fromEntries(entries);
}

function run(command: Command, name: string, options: RunbookCallOptions): Promise<void> {
  const flags = command.opts<Flags>();
  const { requestId } = flags;
  if (requestId === "") throw invalid("the request id is empty");
  return withMesh(command, async (mesh) => {
    if (flags.dryRun) {
      const { runbook, plan } = await mesh.runbooks.plan(name, options);
      const { version, approvals } = runbook;
      if (flags.json) return printJson({ runbook: name, version, approvals, ...plan });
      print(planLinesOf(plan).join("\n"));
      return warn(
        `a dry run of ${name}, version ${version}${approvals > 0 ? `, which needs the approval of ${approvals}` : ""}`,
      );
    }
    const handle = mesh.runbooks.run(name, { ...options, requestId });
    if (flags.async) return print(await handle.id);
    const cancel = async (): Promise<unknown> => mesh.executions.cancel(await handle.id);
    await cancellingOnInterrupt("execution", cancel, async () => {
      process.exitCode = exitCodeOfExecution(await showExecution(handle, flags), flags);
    });
  });
}
