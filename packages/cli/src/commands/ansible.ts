import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { userCacheDir } from "@muster/base";
import { connect } from "@muster/client";
import { isListed } from "@muster/protocol";
import { plural } from "@muster/text";
import type { Command } from "commander";
import { builtPath } from "../built.ts";
import { stepReporter } from "../display/step-reporter.ts";
import { print, showStatus, warn } from "../display/terminal.ts";
import { asList, clientDir, durationSetting, examples, withMesh } from "../options.ts";

const playbookExample = [
  "echo 'plugin: muster.mesh.members' > muster.mesh.yml",
  "ANSIBLE_COLLECTIONS_PATH=$(muster ansible path) ansible-playbook -i muster.mesh.yml site.yml",
];

/** Long enough for the mesh to restart. If a task gives up, Ansible drops its host from the rest of the play. */
const helperRetryMs = 15_000;

export function addAnsibleCommands(program: Command): void {
  const ansible = program
    .command("ansible")
    .description("run Ansible's modules and playbooks over the mesh")
    .addHelpText("after", examples("muster ansible sync", ...playbookExample));

  ansible
    .command("sync")
    .description("store the modules of the Ansible on PATH and of its collections, in place of those stored before")
    .option("--collection <name>", "only ansible.builtin and this collection; may be repeated", asList)
    .addHelpText(
      "after",
      examples("muster ansible sync", "muster run 'web-*' ansible.builtin.apt name=nginx state=present"),
    )
    .action(({ collection }: { collection?: string[] }, command: Command) =>
      withMesh(command, async (mesh) => {
        const { syncAnsible } = await import("@muster/ansible");
        const report = stepReporter();
        const { modules, version } = await syncAnsible(mesh, {
          collections: collection,
          cacheDir: join(userCacheDir(), "muster", "ansible"),
          onProgress: ({ step, done, total, name }) =>
            report(step, name ? `${name} (collection ${done + 1} of ${total})` : `bundle ${done} of ${total}`),
          onWarning: warn,
        }).finally(() => showStatus(""));
        const listed = modules.filter(isListed);
        const collections = new Set(listed.map((module) => module.name.split(".", 2).join(".")));
        print(
          `stored ${plural(listed.length, "module")} from ${plural(collections.size, "collection")} (ansible-core ${version})`,
        );
      }),
    );

  ansible
    .command("path")
    .description("print the value for ANSIBLE_COLLECTIONS_PATH with which Ansible finds muster's plugins")
    .addHelpText("after", examples("muster ansible path", ...playbookExample))
    .action(() => print([...new Set([builtPath("ansible"), ...ownCollectionFolders()])].join(delimiter)));

  ansible
    .command("helper", { hidden: true })
    .description("hold the connection to the mesh for Ansible's plugins, which start this")
    .argument("<socket>")
    .addOption(durationSetting("helper-idle", "leave after this long with nothing to do", 60_000))
    .action(async (socket: string, { helperIdle }: { helperIdle: number }, command: Command) => {
      const { serveHelper } = await import("@muster/ansible/helper");
      const mesh = await connect({ dir: clientDir(command), retryMs: helperRetryMs });
      await serveHelper(mesh, socket, helperIdle, () => print("ready")).finally(() => mesh.close());
    });
}

/** The variable replaces Ansible's default, so without these a playbook would lose the user's own collections. */
function ownCollectionFolders(): string[] {
  const { ANSIBLE_COLLECTIONS_PATH: given, ANSIBLE_HOME: home = join(homedir(), ".ansible") } = process.env;
  return (given ? given.split(delimiter) : [join(home, "collections"), "/usr/share/ansible/collections"]).filter(
    (folder) => existsSync(folder),
  );
}
