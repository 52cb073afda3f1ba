import { excerpt } from "@muster/base";
import type { MemberCounts, NotificationFormat } from "@muster/protocol";
import { foldIds, plural } from "@muster/text";
import type { Event } from "./events.ts";

export interface Message {
  readonly id: string;
  /** When the event was stored. */
  readonly at: number;
  readonly event: Event;
}

/** `consoleUrl` is empty if the mesh serves no console. */
export function bodyOf({ at, event }: Message, format: NotificationFormat, consoleUrl: string): string {
  const [text, path] = describe(event);
  const url = consoleUrl === "" ? undefined : consoleUrl + path;
  if (format === "slack") {
    // With `mrkdwn` off there would be no link, so the three signs that Slack acts on are escaped instead.
    const escaped = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
    return JSON.stringify({ text: url ? `${escaped} <${url}|Open in muster>` : escaped });
  }
  const { type, ...details } = event;
  return JSON.stringify({ type, timestamp: new Date(at).toISOString(), data: { text, url, ...details } });
}

function describe(event: Event): [sentence: string, consolePath: string] {
  switch (event.type) {
    case "execution.failed":
    case "execution.recovered":
    case "execution.approval":
    case "execution.lost": {
      const { type, runbook, execution, check, state, startedBy, counts } = event;
      const what = `${check ? "check of the runbook" : "runbook"} ${runbook}`;
      const ending = state === "failed" ? "failed" : state === "expired" ? "expired without approval" : `was ${state}`;
      const sentences = {
        "execution.failed": `The ${what}, started by ${startedBy}, ${ending}: ${countsText(counts)}`,
        "execution.recovered": `The ${what} has recovered: ${countsText(counts)}`,
        "execution.approval": `${startedBy} asks for approval of the ${what} on ${plural(counts.total, "member")}`,
        "execution.lost": `The ${what} waits for ${plural(counts.lost, "member")} whose step is lost`,
      };
      return [`${sentences[type]} (execution ${execution}).`, `/executions/${execution}`];
    }
    case "schedule.failed":
    case "schedule.recovered": {
      const { type, schedule, slot, result, job, execution, failures } = event;
      const started = job ? ` (job ${job})` : execution ? ` (execution ${execution})` : "";
      const sentence =
        type === "schedule.recovered"
          ? `The schedule ${schedule} has recovered after ${plural(failures, "failure")}`
          : `The schedule ${schedule} failed${failures > 1 ? ` ${failures} times in a row` : ""}: its slot at ${slot} ended as ${result}`;
      return [
        `${sentence}${started}.`,
        job ? `/jobs/${job}` : execution ? `/executions/${execution}` : `/schedules/${schedule}`,
      ];
    }
    case "schedule.blocked": {
      const sentence = `The schedule ${event.schedule} has skipped ${event.skipped} slots, because an earlier one has not ended.`;
      return [sentence, `/schedules/${event.schedule}`];
    }
    case "schedule.orphaned": {
      const sentence = `The schedule ${event.schedule} is paused, because the token or sign-in of ${event.owner} has ended.`;
      return [`${sentence} An administrator can adopt it.`, `/schedules/${event.schedule}`];
    }
    case "schedules.missed": {
      const sentence = `${plural(event.count, "schedule")} missed ${plural(event.total, "slot")}: ${namesText(event.names)}.`;
      return [sentence, event.count === 1 ? `/schedules/${event.names[0]}` : "/schedules"];
    }
    case "members.offline":
      return [`${plural(event.count, "member")} went offline: ${namesText(event.names)}.`, "/fleet?away=1"];
    case "members.online":
      return [`${plural(event.count, "member")} came back online: ${namesText(event.names)}.`, "/fleet"];
    case "test":
      return [`This is a test of the notification ${event.notification}.`, "/notifications"];
  }
}

function namesText(names: readonly string[]): string {
  return excerpt(foldIds([...names]), 500);
}

function countsText(counts: MemberCounts): string {
  const shown = (["succeeded", "failed", "skipped"] as const).filter((word) => counts[word] > 0);
  return shown.map((word) => `${counts[word]} ${word}`).join(", ");
}
