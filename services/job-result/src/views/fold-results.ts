import { setImmediate } from "node:timers/promises";
import { excerpt } from "@muster/base";
import type { FoldResultsRequest, FoldResultsResponseInit, ResultGroupInit } from "@muster/protocol";
import { byNaturalOrder, foldIds, hunkLinesOf } from "@muster/text";
import { type DigestedRun, maxEdits, type SharedResult } from "./job-digest.ts";

interface Group {
  readonly shared: SharedResult;
  readonly members: string[];
}

/** ResultGroup in job_view.proto states these. */
const bounds = { groups: 20, members: 50, ranges: 500, lines: 40, characters: 4096, diffLines: 60, diffWidth: 200 };
/** Writing more ids than this as ranges would hold up other calls. */
const maxFoldedIds = 10_000;

/** Each result's last diff, with the key of the result that it was compared with. */
const differences = new WeakMap<SharedResult, { readonly from: string; readonly lines: string[] }>();

/** One page of the groups that these runs fall into. */
export async function foldResults(
  runs: Iterable<readonly [member: string, run: DigestedRun]>,
  { statuses, skip, pageSize }: FoldResultsRequest,
): Promise<FoldResultsResponseInit> {
  const byResult = new Map<SharedResult, Group>();
  for (const [member, { shared }] of runs) {
    if (shared === undefined || (statuses.length > 0 && !statuses.some((its) => its === shared.result.status)))
      continue;
    const group = byResult.get(shared) ?? { shared, members: [] };
    byResult.set(shared, group);
    group.members.push(member);
  }
  if (byResult.size === 0) return {};

  const all = [...byResult.values()];
  const commonest = all.reduce((a, b) => ((bySize(a, b) || bySuccess(a, b) || byMember(a, b)) > 0 ? a : b));
  const others = all.filter((group) => group !== commonest);
  others.sort((a, b) => bySuccess(a, b) || bySize(a, b) || byMember(a, b));
  const groups: ResultGroupInit[] = [];
  for (const group of others.slice(skip, skip + Math.min(pageSize || bounds.groups, bounds.groups))) {
    groups.push({ ...toMessage(group), difference: differenceOf(group.shared, commonest.shared) });
    await setImmediate();
  }
  return { groups, commonest: toMessage(commonest), total: all.length };
}

const bySize = (a: Group, b: Group): number => a.members.length - b.members.length;
const byMember = (a: Group, b: Group): number => byNaturalOrder(a.members[0] ?? "", b.members[0] ?? "");
const bySuccess = (a: Group, b: Group): number => successOf(a) - successOf(b);
const successOf = ({ shared }: Group): number => Number(shared.result.status === "RUN_STATUS_SUCCEEDED");

function toMessage({ shared: { key, result, changed, text, isCut }, members }: Group): ResultGroupInit {
  const ids = members.slice(0, maxFoldedIds).sort(byNaturalOrder);
  const shown = { stdout: beginningOf(text.stdout), stderr: beginningOf(text.stderr), value: beginningOf(text.value) };
  return {
    key,
    count: members.length,
    members: ids.slice(0, bounds.members),
    memberRanges: excerpt(foldIds(ids) + (ids.length < members.length ? ", …" : ""), bounds.ranges),
    result,
    changed,
    ...shown,
    shortened: isCut || (["stdout", "stderr", "value"] as const).some((part) => shown[part] !== text[part].trimEnd()),
  };
}

function beginningOf(text: string): string {
  return text.slice(0, bounds.characters).split("\n", bounds.lines).join("\n").trimEnd().toWellFormed();
}

function differenceOf(own: SharedResult, commonest: SharedResult): string[] {
  const known = differences.get(own);
  if (known?.from === commonest.key) return known.lines;
  const all = hunkLinesOf(wholeTextOf(commonest), wholeTextOf(own), maxEdits) ?? [`(over ${maxEdits} lines differ)`];
  const lines = all.slice(0, bounds.diffLines).map((line) => excerpt(line, bounds.diffWidth));
  if (all.length > lines.length) lines.push(`(and ${all.length - lines.length} more lines)`);
  differences.set(own, { from: commonest.key, lines });
  return lines;
}

function wholeTextOf({ text: { stdout, stderr, value } }: SharedResult): string {
  return [stdout, stderr, value].map((part) => (part === "" || part.endsWith("\n") ? part : `${part}\n`)).join("");
}
