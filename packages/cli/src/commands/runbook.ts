import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { quote } from "@muster/base";
import type { Runbook } from "@muster/client";
import { readRunbookFile, runbookProblems } from "@muster/protocol";
import { plainText, plural } from "@muster/text";
import type { Command } from "commander";
import { print, printJson, printTable, timeText } from "../display/terminal.ts";
import { examples, withMesh } from "../options.ts";
import { addRunbookRun } from "./runbook-run.ts";

export function addRunbookCommands(program: Command): void {
  const runbook = program
    .command("runbook")
    .description("check, store and run lists of steps that each member goes through")
    .addHelpText("after", examples("muster runbook add deploy.yml", "muster runbook run deploy version=1.4.0"));

  runbook
    .command("check")
    .description("check runbooks' files; it needs no mesh")
    .argument("<file...>")
    .addHelpText("after", examples("muster runbook check runbooks/*.yml"))
    .action(async (paths: string[]) => {
      for (const path of paths) print(await check(path));
    });

  runbook
    .command("schema")
    .description("print the JSON Schema of a runbook's file, for editors")
    .addHelpText("after", examples("muster runbook schema > runbook.schema.json"))
    .action(async () => print(JSON.stringify((await import("@muster/runbook")).jsonSchema(), null, 2)));

  runbook
    .command("add")
    .description("store a runbook, with the files that it pushes; adding its name again makes a new version")
    .argument("<file>")
    .option("--json", "print the runbook as one line of JSON")
    .addHelpText("after", examples("muster runbook add deploy.yml"))
    .action((path: string, { json }: { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const added = await mesh.runbooks.add(path);
        if (json) printJson(added);
        else print(`added ${added.name}, version ${added.version}`);
      }),
    );

  runbook
    .command("list")
    .description("list the runbooks")
    .option("--json", "print one line of JSON for each runbook")
    .addHelpText("after", examples("muster runbook list"))
    .action(({ json }: { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const runbooks = await mesh.runbooks.list();
        if (json) runbooks.forEach(printJson);
        else printTable(["NAME", "VERSION", "PARAMETERS", "APPROVALS", "DESCRIPTION"], runbooks.map(rowOf));
      }),
    );

  runbook
    .command("show")
    .description("print a runbook's latest version")
    .argument("<runbook>", "its name")
    .option("--json", "print it as one line of JSON")
    .addHelpText("after", examples("muster runbook show deploy"))
    .action((name: string, { json }: { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const found = await mesh.runbooks.get(name);
        if (json) return printJson(found);
        const { version, addedBy, addedAt, files, source } = found;
        const notes = [
          `version ${version}, added by ${addedBy} at ${timeText(addedAt)}`,
          ...files.map(({ path, sha256 }) => `file ${quote(path)}: ${sha256}`),
        ];
        print(plainText([...notes.map((note) => `# ${note}`), source.trimEnd()].join("\n")));
      }),
    );

  runbook
    .command("remove")
    .description("remove a runbook; its executions go on")
    .argument("<runbook>", "its name")
    .addHelpText("after", examples("muster runbook remove deploy"))
    .action((name: string, _flags, command: Command) => withMesh(command, (mesh) => mesh.runbooks.remove(name)));

  addRunbookRun(runbook);
}

async function check(path: string): Promise<string> {
  const { checkRunbook } = await import("@muster/runbook");
  const { runbook, problems } = checkRunbook(readRunbookFile(path), (file) => existsSync(resolve(dirname(path), file)));
  if (!runbook) throw runbookProblems(path, problems);
  return `${plainText(path)}: ${runbook.name} is valid, with ${plural(runbook.steps.length, "step")}`;
}

function rowOf({ name, version, parameters, approvals, description }: Runbook): string[] {
  const names = parameters.map((parameter) => (parameter.required ? parameter.name : `[${parameter.name}]`));
  return [name, String(version), names.join(" "), String(approvals), description];
}
