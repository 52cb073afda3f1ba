import { createInterface } from "node:readline/promises";
import { excerpt } from "@muster/base";
import { lineOf, type Member } from "@muster/client";
import { invalid, noMatch } from "@muster/protocol";
import type { Command } from "commander";
import { foldIds } from "../display/fold-ids.ts";
import { warnOfUnknownIds } from "../display/show-job.ts";
import { plural, print, printJson, printTable, warn } from "../display/terminal.ts";
import { examples, parseChanges, withMesh } from "../options.ts";

export function addMemberCommands(program: Command): void {
  program
    .command("agents")
    .description("list members")
    .argument("[target]", "only the members that this matches", "*")
    .option("--json", "print one line of JSON for each member, with all its facts")
    .addHelpText("after", examples("muster agents", "muster agents 'G@os:Debian' --json"))
    .action((target: string, { json }: { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const { members, unknownIds } = await mesh.members(target);
        warnOfUnknownIds(unknownIds);
        if (json) members.map(lineOf).forEach(printJson);
        if (!json && members.length > 0) printTable(["ID", "STATE", "OS", "LABELS"], members.map(rowOf));
        if (!json && members.length === 0) warn(noMatch(target).message);
        for (const { id, cloneAddress } of members.filter((member) => member.cloneAddress)) {
          warn(
            `${id} seems to have a clone: a second process with its certificate keeps connecting from ${cloneAddress}`,
          );
        }
      }),
    );

  program
    .command("label")
    .description("set and remove labels on members")
    .argument("<target>", "the members")
    .argument("<changes...>", "KEY=VALUE sets a label, and KEY- removes one")
    .addHelpText("after", examples("muster label 'web-*' role=web env=prod canary-"))
    .action((target: string, changes: string[], _flags, command: Command) => {
      const labels = parseChanges("label", changes);
      return withMesh(command, async (mesh) => {
        const { ids, unknownIds } = await mesh.label(target, labels);
        warnOfUnknownIds(unknownIds);
        print(`labelled ${describe(ids)}`);
      });
    });

  program
    .command("annotate")
    .description("set and remove annotations on members: notes for people and reactors")
    .argument("<target>", "the members")
    .argument("<changes...>", "KEY=VALUE sets an annotation, and KEY- removes one")
    .addHelpText("after", examples("muster annotate web-1 'note=the disk is failing' owner-"))
    .action((target: string, changes: string[], _flags, command: Command) => {
      const annotations = parseChanges("annotation", changes);
      return withMesh(command, async (mesh) => {
        const { ids, unknownIds } = await mesh.annotate(target, annotations);
        warnOfUnknownIds(unknownIds);
        print(`annotated ${describe(ids)}`);
      });
    });

  program
    .command("remove")
    .description("remove members for good; their certificates stop working")
    .argument("<target>", "the members")
    .option("--yes", "do not ask before removing more than one")
    .option("--force", "do not leave time for reactors' delete handlers")
    .addHelpText("after", examples("muster remove web-3", "muster remove 'old-*' --yes"))
    .action((target: string, { yes, force }: { yes?: boolean; force?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const { members, unknownIds } = await mesh.members(target);
        warnOfUnknownIds(unknownIds);
        if (members.length === 0) throw noMatch(target);
        if (members.length > 1 && !yes) await confirm(`remove ${describe(members.map(({ id }) => id))}`);
        const removed = new Set(await mesh.remove(members, { force }));
        const waiting = members.filter(({ id }) => !removed.has(id) && !force);
        if (removed.size > 0 || waiting.length === 0) print(`removed ${describe([...removed])}`);
        if (waiting.length === 0) return;
        const reactors = [...new Set(waiting.flatMap(({ finalizers = [] }) => finalizers))].join(", ");
        print(
          `removing ${describe(waiting.map(({ id }) => id))}, once these reactors are done: ${reactors} (--force does not wait)`,
        );
      }),
    );
}

function describe(ids: readonly string[]): string {
  return `${plural(ids.length, "member")}: ${excerpt(foldIds(ids), 500)}`;
}

export function formatLabels(labels: Readonly<Record<string, string>>): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join(" ");
}

function rowOf({ id, online, labels, facts, cloneAddress, removing }: Member): string[] {
  const os = [facts.os, facts.osrelease].filter((fact) => typeof fact !== "object").join(" ");
  return [
    id,
    `${online ? "online" : "away"}${removing ? ", being removed" : ""}${cloneAddress ? ", cloned" : ""}`,
    excerpt(os, 30),
    formatLabels(labels),
  ];
}

async function confirm(action: string): Promise<void> {
  if (!process.stdin.isTTY) throw invalid(`this would ${action}; add --yes if that is right`);
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => prompt.once("close", () => resolve("")));
  const answer = await Promise.race([prompt.question(`Really ${action}? [y/N] `).catch(() => ""), closed]);
  prompt.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw invalid("nothing was removed");
}
