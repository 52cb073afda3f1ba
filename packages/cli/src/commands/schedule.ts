import type { Overlap, PageOptions, Schedule, Slot } from "@muster/client";
import { formatDuration, overlapRules } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { type Command, Option } from "commander";
import { print, printFields, printJson, printTable, timeText, warn } from "../display/terminal.ts";
import { exitCodes } from "../exit-codes.ts";
import { asInteger, asMs, examples, withMesh } from "../options.ts";
import { parseTime } from "../when.ts";
import { parseScheduledCommand } from "./scheduled-command.ts";

interface AddFlags {
  readonly cron?: string;
  readonly tz?: string;
  readonly every?: number;
  readonly at?: Date;
  readonly overlap?: Overlap;
  readonly catchUp?: number;
  readonly jitter?: number;
  readonly json?: boolean;
}

interface NextFlags extends Pick<AddFlags, "cron" | "tz"> {
  readonly after?: Date;
  readonly count: number;
}

const cronHelp = "five fields, as in '30 2 * * MON-FRI', or a name such as @daily";
const zoneHelp = "the zone of --cron, such as Europe/Berlin (default: UTC)";
const nightly = "muster schedule add backup --cron '30 2 * * *' --tz Europe/Berlin -- sh 'db-*' /usr/local/bin/backup";

export function addScheduleCommands(program: Command): void {
  const schedule = program
    .command("schedule")
    .description("start jobs and runbooks at set times, and keep a ledger of each slot")
    .addHelpText("after", examples(nightly, "muster schedule show backup"));
  const about = (name: string, description: string): Command =>
    schedule
      .command(name)
      .description(description)
      .argument("<schedule>", "its name")
      .addHelpText("after", examples(`muster schedule ${name} backup`));

  schedule
    .command("add")
    .description("store a schedule, or replace the one of that name, and print its next times")
    .usage("[options] <name> -- sh|exec|run|runbook run ...")
    .argument("<name>")
    .argument("<command...>", "what to start, as you would type it after muster")
    .addOption(new Option("--cron <expression>", cronHelp).conflicts(["every", "at"]))
    .option("--tz <zone>", zoneHelp)
    .addOption(new Option("--every <duration>", "at this interval, from now on").argParser(asMs).conflicts("at"))
    .option("--at <time>", "once: at an RFC 3339 time, or after a time such as 2h", (text) => parseTime(text))
    .addOption(new Option("--overlap <rule>", "if the last one is still going (default: skip)").choices(overlapRules))
    .option("--catch-up <duration>", "after an outage, start the slots that are no later than this", asMs)
    .option("--jitter <duration>", "start each slot up to this much later", asMs)
    .option("--json", "print the schedule as one line of JSON")
    .addHelpText(
      "after",
      examples(nightly, "muster schedule add drift --every 6h -- runbook run baseline --check --fail-on-change"),
    )
    .action(async (name: string, words: string[], flags: AddFlags, command: Command) => {
      const { cron, tz: zone, every: everyMs, at, overlap, catchUp: catchUpMs, jitter: jitterMs } = flags;
      const action = await parseScheduledCommand(words);
      await withMesh(command, async (mesh) => {
        const added = await mesh.schedules.add(name, {
          cron,
          zone,
          everyMs,
          at,
          overlap,
          catchUpMs,
          jitterMs,
          ...action,
        });
        if (flags.json) printJson(added);
        else for (const time of added.next) print(timeText(time));
        if (added.paused) warn(`it is still paused; to go on: muster schedule resume ${name}`);
        const expiresAt = added.meshOwned ? undefined : (await mesh.whoami()).expiresAt;
        if (expiresAt)
          warn(`it will be paused when your access ends, at ${timeText(expiresAt)}, unless an administrator adopts it`);
      });
    });

  schedule
    .command("list")
    .description("list the schedules")
    .option("--json", "print one line of JSON for each schedule")
    .addHelpText("after", examples("muster schedule list"))
    .action(({ json }: { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const schedules = await mesh.schedules.list();
        if (json) schedules.forEach(printJson);
        else printTable(["NAME", "WHEN", "NEXT", "LAST", "STARTS"], schedules.map(rowOf));
      }),
    );

  about("show", "show a schedule and its ledger, newest first")
    .option("--limit <n>", "how many slots to list (default: 20, or 1000 with --json)", asInteger(1))
    .option("--page <token>", "go on where an earlier listing stopped")
    .option("--json", "print it as one line of JSON")
    .action((name: string, { json, limit, page }: PageOptions & { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const { nextPage, ...found } = await mesh.schedules.get(name, { limit: limit ?? (json ? 1000 : 20), page });
        if (json) printJson(found);
        else printDetails(found, found.slots);
        if (nextPage) warn(`for older slots, add --page ${nextPage}`);
      }),
    );

  about("trigger", "start it now, even if it is paused; the overlap rule applies")
    .option("--json", "print the slot as one line of JSON")
    .action((name: string, { json }: { json?: boolean }, command: Command) =>
      withMesh(command, async (mesh) => {
        const slot = await mesh.schedules.trigger(name);
        if (json) printJson(slot);
        else if (slot.outcome === "started") print(slot.job ?? slot.execution ?? "");
        else
          warn(
            slot.outcome ? `the slot was ${outcomeTextOf(slot)}` : `the slot waits: see muster schedule show ${name}`,
          );
        if (slot.outcome && slot.outcome !== "started") process.exitCode = exitCodes.runsFailed;
      }),
    );

  const changes = {
    pause: "skip its slots until it is resumed",
    resume: "end a pause",
    adopt: "make it the mesh's own, so that it outlasts its maker's token",
    remove: "remove a schedule and its ledger; what it has started goes on",
  } as const;
  for (const [verb, description] of Object.entries(changes)) {
    about(verb, description).action((name: string, _flags, command: Command) =>
      withMesh(command, (mesh) => mesh.schedules[verb as keyof typeof changes](name)),
    );
  }

  schedule
    .command("next")
    .description("print when a cron expression is due, in UTC; it needs no mesh")
    .requiredOption("--cron <expression>", cronHelp)
    .option("--tz <zone>", zoneHelp)
    .option("--after <time>", "a date in UTC, or an RFC 3339 time (default: now)", (text) => parseTime(text))
    .option("--count <n>", "how many times to print", asInteger(1, 1000), 3)
    .addHelpText("after", examples("muster schedule next --cron '30 2 * * *' --tz Europe/Berlin --after 2027-03-27"))
    .action(async ({ cron, tz: zone, after = new Date(), count }: NextFlags) => {
      const { nextSlots, timingOf } = await import("@muster/schedule");
      const times = nextSlots(timingOf({ cron, zone }, after.getTime()), after.getTime(), count);
      for (const time of times) print(timeText(new Date(time).toISOString()));
    });
}

function timingTextOf({ cron, zone, everyMs, at }: Schedule): string {
  if (cron) return zone === "UTC" ? cron : `${cron} ${zone}`;
  return at ? `once, at ${timeText(at)}` : `every ${formatDuration(everyMs ?? 0)}`;
}

function outcomeTextOf({ outcome, reason, error, result }: Slot): string {
  return plainLine(outcome === "started" ? (result ?? "running") : [outcome, reason, error].filter(Boolean).join(": "));
}

function rowOf(schedule: Schedule): string[] {
  const { name, next, last, action, paused, orphaned } = schedule;
  const nextText = paused ? (orphaned ? "orphaned" : "paused") : timeText(next[0] ?? "never");
  return [name, timingTextOf(schedule), nextText, last ? outcomeTextOf({ ...last, error: undefined }) : "", action];
}

function printDetails(schedule: Schedule, slots: readonly Slot[]): void {
  const { name, action, overlap, catchUpMs, jitterMs, failOnChange, owner, meshOwned, paused, orphaned, next, queued } =
    schedule;
  const rules = [
    `overlap ${overlap}`,
    catchUpMs && `catch-up ${formatDuration(catchUpMs)}`,
    jitterMs && `jitter ${formatDuration(jitterMs)}`,
    failOnChange && "a change is a failure",
  ];
  const why = orphaned ? `since the access of ${owner} has ended; see muster schedule adopt` : "yes";
  printFields({
    name,
    when: timingTextOf(schedule),
    starts: action,
    rules: rules.filter(Boolean).join(", "),
    owner: meshOwned ? `the mesh, through ${owner}` : owner,
    paused: paused ? why : undefined,
    queued: queued?.toString(),
    next: next.map(timeText).join(", ") || "never",
  });
  if (slots.length === 0) return;
  const rowOfSlot = (slot: Slot): string[] => [
    timeText(slot.at),
    slot.job ?? slot.execution ?? "",
    `${slot.outcome === "started" ? "started: " : ""}${outcomeTextOf(slot)}${slot.triggeredBy ? ` (triggered by ${slot.triggeredBy})` : ""}`,
  ];
  print("");
  printTable(["SLOT", "ID", "OUTCOME"], slots.map(rowOfSlot));
}
