import { invalid, noMatchWithKeys } from "@muster/protocol";
import type { Command } from "commander";
import { confirm } from "../confirm.ts";
import { warnOfUnknownIds } from "../display/show-job.ts";
import { print } from "../display/terminal.ts";
import { examples, parseChanges, withMesh } from "../options.ts";
import { confirmKeysIn, describeMembers, strictOption, warnOfUnknownKeys } from "../target-keys.ts";

interface Flags {
  readonly strict?: boolean;
  readonly yes?: boolean;
  readonly force?: boolean;
}

export function addMemberCommands(program: Command): void {
  program
    .command("label")
    .description("set and remove labels on members")
    .argument("<target>", "the members")
    .argument("<changes...>", "KEY=VALUE sets a label, and KEY- removes one")
    .addOption(strictOption())
    .addHelpText("after", examples("muster label 'web-*' role=web env=prod canary-"))
    .action((target: string, changes: string[], { strict }: Flags, command: Command) => {
      const labels = parseChanges("label", changes);
      return withMesh(command, async (mesh) => {
        await confirmKeysIn(mesh, target, { strict });
        const { ids, unknownIds, unknownKeys } = await mesh.label(target, labels, { strict });
        warnOfUnknownIds(unknownIds);
        warnOfUnknownKeys(unknownKeys);
        print(`labelled ${describeMembers(ids)}`);
      });
    });

  program
    .command("annotate")
    .description("set and remove annotations on members: notes for people and reactors")
    .argument("<target>", "the members")
    .argument("<changes...>", "KEY=VALUE sets an annotation, and KEY- removes one")
    .addOption(strictOption())
    .addHelpText("after", examples("muster annotate web-1 'note=the disk is failing' owner-"))
    .action((target: string, changes: string[], { strict }: Flags, command: Command) => {
      const annotations = parseChanges("annotation", changes);
      return withMesh(command, async (mesh) => {
        await confirmKeysIn(mesh, target, { strict });
        const { ids, unknownIds, unknownKeys } = await mesh.annotate(target, annotations, { strict });
        warnOfUnknownIds(unknownIds);
        warnOfUnknownKeys(unknownKeys);
        print(`annotated ${describeMembers(ids)}`);
      });
    });

  program
    .command("remove")
    .description("remove members for good; their certificates stop working")
    .argument("<target>", "the members")
    .option("--yes", "do not ask first")
    .option("--force", "do not leave time for reactors' delete handlers")
    .addOption(strictOption())
    .addHelpText("after", examples("muster remove web-3", "muster remove 'old-*' --yes"))
    .action((target: string, { yes, force, strict }: Flags, command: Command) =>
      withMesh(command, async (mesh) => {
        const { members, unknownIds, unknownKeys = [] } = await mesh.members(target, { strict });
        warnOfUnknownIds(unknownIds);
        if (members.length === 0) throw noMatchWithKeys(target, unknownKeys);
        warnOfUnknownKeys(unknownKeys);
        const isDoubtful = members.length > 1 || (unknownKeys.length > 0 && process.stdin.isTTY);
        if (isDoubtful && !yes) await confirmRemoval(members.map(({ id }) => id));
        const removed = new Set(await mesh.remove(members, { force }));
        const waiting = members.filter(({ id }) => !removed.has(id) && !force);
        if (removed.size > 0 || waiting.length === 0) print(`removed ${describeMembers([...removed])}`);
        if (waiting.length === 0) return;
        const reactors = [...new Set(waiting.flatMap(({ finalizers = [] }) => finalizers))].join(", ");
        print(
          `removing ${describeMembers(waiting.map(({ id }) => id))}, once these reactors are done: ${reactors} (--force does not wait)`,
        );
      }),
    );
}

export function formatLabels(labels: Readonly<Record<string, string>>): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join(" ");
}

async function confirmRemoval(ids: readonly string[]): Promise<void> {
  const action = `remove ${describeMembers(ids)}`;
  if (!process.stdin.isTTY) throw invalid(`this would ${action}; add --yes if that is right`);
  if (!(await confirm(`Really ${action}?`))) throw invalid("nothing was removed");
}
