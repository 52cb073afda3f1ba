import type { ExecutionPlan, PlannedAction } from "@muster/client";
import { foldIds, plainLine, plural } from "@muster/text";
import { linesOf } from "./result-text.ts";
import { paint } from "./terminal.ts";

/** What would run where, for a dry run and for an approver. Nothing in it is cut short. */
export function planLinesOf({ stages, files }: ExecutionPlan): string[] {
  const lines = stages.flatMap(({ name, target, rollout, members, steps }) => {
    const heading = `${name ? `stage ${name}: ` : ""}${target}${rollout ? ` (${rollout})` : ""}`;
    return [
      paint("bold", plainLine(heading)),
      `  ${plural(members.length, "member")}${members.length > 0 ? `: ${foldIds(members)}` : ""}`,
      ...steps.flatMap(({ id, undo, ...action }) => [
        ...actionLinesOf(paint("bold", id), action, members.length, "  "),
        ...(undo ? actionLinesOf("undo", undo, members.length, "    ") : []),
      ]),
    ];
  });
  return [...lines, ...files.map(({ path, sha256 }) => `file ${plainLine(path)}: ${sha256}`)];
}

function actionLinesOf(label: string, action: PlannedAction, members: number, indent: string): string[] {
  const { call, callByMember = {}, on, when, retry } = action;
  const block = (head: string, text: string, depth: string): string[] =>
    linesOf(text).map((line, i) => (i === 0 ? `${depth}${head}: ${line}` : `${depth}  | ${line}`));
  const own = Object.entries(callByMember);
  const inner = `${indent}  `;
  return [
    ...block(`${label}${on ? ` on ${on}` : ""}`, call, indent),
    ...own.flatMap(([member, text]) => block(`for ${member}`, text, inner)),
    ...(own.length > 0 && own.length < members ? [`${inner}and likewise for ${members - own.length} more`] : []),
    ...(when ? block("when", when, inner) : []),
    ...(retry ? block("retry", retry, inner) : []),
  ];
}
