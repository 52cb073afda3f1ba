import type { Command } from "commander";
import { printJson, printTable } from "../display/terminal.ts";
import { examples, withMesh } from "../options.ts";
import { warnOfKeysIn } from "../target-keys.ts";

export function addGroupCommands(program: Command): void {
  const example = examples("muster group set live 'web-* and I@env:prod'", "muster run N@live test.ping");
  const group = program.command("group").description("give targets names").addHelpText("after", example);

  group
    .command("set")
    .description("create or replace a group, which targets then use as N@NAME")
    .argument("<name>")
    .argument("<target>", "resolved each time the group is used")
    .addHelpText("after", example)
    .action((name: string, target: string, _flags, command: Command) =>
      withMesh(command, async (mesh) => {
        await mesh.groups.set(name, target);
        await warnOfKeysIn(mesh, target);
      }),
    );

  group
    .command("list")
    .description("list groups")
    .option("--json", "print one line of JSON for each group")
    .addHelpText("after", examples("muster group list"))
    .action(({ json }: { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const groups = await mesh.groups.list();
        if (json) groups.forEach(printJson);
        else
          printTable(
            ["NAME", "TARGET"],
            groups.map(({ name, target }) => [name, target]),
          );
      }),
    );

  group
    .command("remove")
    .description("remove a group that no other group uses")
    .argument("<name>")
    .addHelpText("after", examples("muster group remove live"))
    .action((name: string, _flags, command: Command) => withMesh(command, (mesh) => mesh.groups.remove(name)));
}
