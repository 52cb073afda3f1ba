// The files of an upgrade, in the installation's folder. They stay until the next upgrade begins.
//
//   upgrade.json    the UpgradeRecord, from the old agent
//   trial.seconds   how long the launcher lets the trial last, from the old agent
//   trial.log       what the new agent logged during its trial, from the launcher
//   trial.exit      how it ended, if it did: "exited 1" or "killed SEGV", from the launcher
//   trial.overdue   what the launcher renamed `trial` to, if the time ran out
import { lstatSync, rmSync } from "node:fs";
import { excerpt, writeDurably } from "@muster/base";
import { formatDuration } from "@muster/protocol";
import { readOptional } from "../facts/collect.ts";
import type { Installation } from "../installation/installation.ts";

/** Agents of different releases share this, so a field may be added and none may change. */
export interface UpgradeRecord {
  readonly runId: string;
  readonly from: string;
  readonly to: string;
  readonly trialMs: number;
}

export function beginRecord(installation: Installation, record: UpgradeRecord): void {
  for (const name of ["trial.log", "trial.exit", "trial.overdue"]) rmSync(installation.path(name), { force: true });
  writeDurably(installation.path("trial.seconds"), `${Math.ceil(record.trialMs / 1000)}\n`);
  writeDurably(installation.path("upgrade.json"), JSON.stringify(record));
}

export function readUpgradeRecord(installation: Installation): UpgradeRecord | undefined {
  return JSON.parse(readOptional(installation.path("upgrade.json")) || "null") ?? undefined;
}

/** What became of the new agent, as the end of a sentence about it. */
export function explainTrial(installation: Installation, { trialMs }: UpgradeRecord): string {
  const [how, status] = readOptional(installation.path("trial.exit")).trim().split(" ");
  const isOverdue = lstatSync(installation.path("trial.overdue"), { throwIfNoEntry: false }) !== undefined;
  const ending = how === "exited" ? `exited with ${status}` : status ? `was killed by SIG${status}` : "was interrupted";
  const said = complaintsIn(readOptional(installation.path("trial.log")));
  return `${isOverdue ? `was not connected within ${formatDuration(trialMs)}` : ending}${said && `; it said: ${said}`}`;
}

/** The last lines of a log that are neither routine nor part of a stack trace. */
export function complaintsIn(log: string): string {
  const lines = log.split("\n").flatMap((line) => {
    if (!line.startsWith('{"level"')) return /^\s*(at |\^*$)|^Node\.js v/.test(line) ? [] : line.trim();
    return /^\{"level":"(debug|info)"/.test(line) ? [] : (/"msg":"(.*)"\}$/.exec(line)?.[1] ?? line);
  });
  return [...new Set(lines)]
    .slice(-6)
    .map((line) => excerpt(line, 300))
    .join(" | ");
}
