import type { Json } from "@muster/base";
import { lineOf, type Member, type MemberOptions, type Mesh } from "@muster/client";
import { noMatch } from "@muster/protocol";
import { foldIds } from "@muster/text";
import { type Command, InvalidArgumentError, Option } from "commander";
import { printCsv } from "../display/csv.ts";
import { warnOfUnknownIds } from "../display/show-job.ts";
import { printJson, printTable, timeText, warn } from "../display/terminal.ts";
import { asInteger, asList, examples, withMesh } from "../options.ts";
import { strictOption, warnOfUnknownKeys } from "../target-keys.ts";
import { formatLabels } from "./members.ts";

interface Flags extends MemberOptions {
  readonly countBy?: string;
  readonly json?: boolean;
  readonly csv?: boolean;
}

/** More failures than this are summed up, so that they do not push the table off the screen. */
const maxExplained = 5;

export function addAgentsCommand(program: Command): void {
  program
    .command("agents")
    .description("list members, or count them by a fact")
    .argument("[target]", "only the members that this matches", "*")
    .option("--offline", "only the members that are away, and the contexts that failed to open")
    .option("--facts <keys>", "show these facts, such as os,disks:/:used_percent; may be repeated", asKeys)
    .addOption(
      new Option("--count-by <fact>", "count the members that have each value of this fact")
        .argParser(asOneKey)
        .conflicts(["facts", "limit", "page"]),
    )
    .addOption(strictOption())
    .option("--limit <n>", "how many to list (default: all)", asInteger(1))
    .option("--page <token>", "go on where an earlier listing stopped")
    .option("--json", "print one line of JSON for each member, with all its facts unless --facts names some")
    .addOption(new Option("--csv", "print CSV for a spreadsheet").conflicts("json"))
    .addHelpText(
      "after",
      examples(
        "muster agents 'G@os:Debian' --json",
        "muster agents 'C@disks:/:used_percent>80' --facts os,disks:/:used_percent",
        "muster agents --count-by kernelrelease",
      ),
    )
    .action((target: string, flags: Flags, command: Command) =>
      withMesh(command, (mesh) =>
        flags.countBy === undefined ? list(mesh, target, flags) : count(mesh, target, flags.countBy, flags),
      ),
    );
}

function asKeys(text: string, earlier?: string[]): string[] {
  if (asList(text).length === 0) throw new InvalidArgumentError("It must name a fact.");
  return [...new Set(asList(text, earlier))];
}

function asOneKey(text: string, earlier?: string): string {
  const [key = "", ...others] = asKeys(text);
  if (others.length > 0 || earlier !== undefined) throw new InvalidArgumentError("It takes only one fact.");
  return key;
}

async function list(mesh: Mesh, target: string, { json, csv, ...options }: Flags): Promise<void> {
  const { members, unknownIds, unknownKeys, next } = await mesh.members(target, options);
  warnOfUnknownIds(unknownIds);
  warnOfUnknownKeys(unknownKeys);
  if (json) members.map(jsonLineOf).forEach(printJson);
  else if (csv) await printCsv(csvOf(members, options.facts));
  else if (members.length > 0) printMembers(members, options.facts);
  else warnOfNone(target, options);
  if (!json) explainFailures(members);
  for (const { id, cloneAddress } of members.filter((member) => member.cloneAddress)) {
    warn(`${id} seems to have a clone: a second process with its certificate keeps connecting from ${cloneAddress}`);
  }
  if (next) warn(`for more members, add --page ${next}`);
}

async function count(mesh: Mesh, target: string, fact: string, { json, csv, offline, strict }: Flags): Promise<void> {
  const { counts, unknownIds, unknownKeys } = await mesh.countMembers(target, fact, { offline, strict });
  warnOfUnknownIds(unknownIds);
  warnOfUnknownKeys(unknownKeys);
  if (json) counts.forEach(printJson);
  else if (csv) await printCsv([[fact, "count"], ...counts.map(({ value, count }) => [value, count])]);
  else if (counts.length === 0) warnOfNone(target, { offline });
  else {
    const rows = counts.map(({ value, count }) => [value === null ? "(none)" : textOf(value) || '""', `${count}`]);
    printTable([fact, "COUNT"], rows);
  }
}

function warnOfNone(target: string, { offline }: MemberOptions): void {
  warn(`${noMatch(target).message}${offline ? " that is offline" : ""}`);
}

function jsonLineOf(member: Member): object {
  const { facts, lastSeen, failure } = member;
  return { ...lineOf(member), facts, lastSeen, failure };
}

function printMembers(members: readonly Member[], keys: readonly string[] | undefined): void {
  const detailsOf = (member: Member): string[] =>
    keys?.map((key) => textOf(factOf(member, key) ?? "-")) ?? [osOf(member), formatLabels(member.labels)];
  const showsLastSeen = !members.every(isConnected);
  printTable(
    ["ID", "STATE", ...(keys ?? ["OS", "LABELS"]), ...(showsLastSeen ? ["LAST SEEN"] : [])],
    members.map((member) => [member.id, stateOf(member), ...detailsOf(member), lastSeenOf(member)]),
  );
}

function csvOf(members: readonly Member[], keys: readonly string[] | undefined): (Json | undefined)[][] {
  const now = new Date().toISOString();
  const facts = keys ?? ["os", "osrelease"];
  const rows = members.map((member) => [
    member.id,
    stateOf(member),
    ...facts.map((key) => factOf(member, key)),
    ...(keys ? [] : [formatLabels(member.labels)]),
    isConnected(member) ? timeText(now) : member.lastSeen && timeText(member.lastSeen),
  ]);
  return [["id", "state", ...facts, ...(keys ? [] : ["labels"]), "last_seen"], ...rows];
}

function explainFailures(members: readonly Member[]): void {
  const failing = members.flatMap(({ id, failure }) => (failure ? { id, ...failure } : []));
  for (const { id, at, error, reason } of failing.slice(0, maxExplained)) {
    warn(`${id} failed to open at ${timeText(at)}: ${(error ?? reason).replaceAll("\n", " ")}`);
  }
  const others = failing.slice(maxExplained).map(({ id }) => id);
  if (others.length > 0) warn(`${foldIds(others)} failed to open too: --json says why`);
}

/** A context counts as online while its gateway is, which says nothing of when the context itself answered. */
function isConnected({ online, context }: Member): boolean {
  return online && context === undefined;
}

function lastSeenOf(member: Member): string {
  if (isConnected(member)) return "now";
  // The first release opened contexts without noting when.
  if (member.lastSeen) return timeText(member.lastSeen);
  return member.context ? "-" : "never";
}

function stateOf({ online, failure, removing, cloneAddress }: Member): string {
  const presence = online ? !failure && "online" : "away";
  return [presence, failure && "failed to open", removing && "being removed", cloneAddress && "cloned"]
    .filter(Boolean)
    .join(", ");
}

function osOf({ facts }: Member): string {
  return [facts.os, facts.osrelease].filter((fact) => typeof fact !== "object").join(" ");
}

function factOf({ facts }: Member, key: string): Json | undefined {
  return Object.hasOwn(facts, key) ? facts[key] : undefined;
}

function textOf(value: Json): string {
  if (Array.isArray(value) && value.every((each) => typeof each !== "object")) return value.join(",");
  return typeof value === "string" ? value : JSON.stringify(value);
}
