import { isListed, type Module } from "@muster/protocol";
import { type Command, Option } from "commander";
import { builtPath } from "../built.ts";
import { print, printJson, printTable, warn } from "../display/terminal.ts";
import { examples, withMesh } from "../options.ts";

export function addModuleCommands(program: Command): void {
  const example = examples("muster module add deploy.ts", "muster run 'web-*' deploy.release version=1.10");
  const module = program.command("module").description("add functions of your own").addHelpText("after", example);

  module
    .command("add")
    .description(
      "add or replace a script, an Ansible-style module, or the functions that a JavaScript or TypeScript file exports",
    )
    .argument("<file>")
    .option("--name <name>", "what jobs are to call it (default: the file's name, less its extension)")
    .addOption(
      new Option("--style <style>", "script: a plain script, whose exit code and output are the result").choices([
        "script",
      ]),
    )
    .addHelpText("after", examples("muster module add deploy.ts", "muster module add rotate-logs.sh --style script"))
    .action((file: string, { name, style }: { name?: string; style?: "script" }, command: Command) =>
      withMesh(command, async (mesh) => {
        const { readOwnModule } = await import("@muster/modules");
        const { findLibraries } = await import("@muster/ansible");
        const runnerPath = builtPath("module-runner.js");
        const source = await readOwnModule(file, {
          name,
          style,
          onPlainScript: () =>
            warn(
              `${file} seems to print no JSON, as an Ansible-style module must; if it is a plain script, add it with --style script`,
            ),
          runnerPath,
          findLibraries: (sources, bundler) => findLibraries(mesh, sources, bundler),
        });
        await mesh.modules.put(source.name, source.modules, source.bundles);
        for (const added of source.modules) print(added.name);
      }),
    );

  module
    .command("list")
    .description("list the modules that were added or synced")
    .argument("[prefix]", "only those whose names begin with this")
    .option("--all", "also older names, and the modules that no job can run")
    .option("--json", "print one line of JSON for each module")
    .addHelpText("after", examples("muster module list ansible.builtin"))
    .action((prefix: string | undefined, { all, json }: { all?: boolean; json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const modules = (await mesh.modules.list(prefix)).filter((each) => all || isListed(each)).map(lineOf);
        if (json) modules.forEach(printJson);
        else
          printTable(
            ["NAME", "STYLE", "SUMMARY"],
            modules.map(({ name, style = "", summary, refusal }) => [name, style, refusal ?? summary]),
          );
      }),
    );

  module
    .command("remove")
    .description("remove all that came from one file; runs under way go on")
    .argument("<name>", 'as it was added, or "ansible" for all that was synced')
    .addHelpText("after", examples("muster module remove deploy"))
    .action((name: string, _flags, command: Command) => withMesh(command, (mesh) => mesh.modules.remove(name)));
}

function lineOf({ name, style, summary, refusal, honoursCheck, bundles: [sha256] }: Module) {
  // A style from a later release arrives as a number.
  const word = String(style).replace("MODULE_STYLE_", "").toLowerCase();
  return refusal ? { name, summary, refusal } : { name, style: word, summary, honoursCheck, sha256 };
}
