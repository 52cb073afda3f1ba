import { excerpt } from "@muster/base";
import type { AuditEntry, AuditOptions } from "@muster/client";
import { foldIds } from "@muster/text";
import type { Command } from "commander";
import { countsOf } from "../display/result-text.ts";
import { printed, printJson, printTable, timeText } from "../display/terminal.ts";
import { asInteger, examples, withMesh } from "../options.ts";
import { withTimeSpan } from "../when.ts";

interface Flags extends Omit<AuditOptions, "cursor" | "oldestFirst" | "outcomes"> {
  readonly after?: string;
  readonly limit?: number;
  readonly json?: boolean;
}

/** A target or a list of members can be far longer. `--json` has all of it. */
const longestCell = 200;
const headings = ["TIME", "WHO", "ACTION", "JOB", "OUTCOME", "MEMBERS", "FROM", "DETAILS"];

export function addAuditCommand(program: Command): void {
  withTimeSpan(program.command("audit"))
    .description("read the audit log, newest first: who did what to which members, how it ended, and what was refused")
    .option("--who <name>", "only what this token or agent did")
    .option("--member <id>", "only what concerned this member")
    .option("--job <id>", "only what concerned this job or play")
    .option("--action <rpc>", "only calls of this RPC, such as RevokeToken")
    .option("--refused", "only refusals")
    .option("--after <cursor>", "for export: oldest first, from just after this entry, or from the start with 0-0")
    .option("--limit <n>", "how many to list (default: 100, or all with --since or --after)", asInteger(1))
    .option("--json", "print one line of JSON for each entry")
    .addHelpText("after", examples("muster audit --member web-1 --since 24h", "muster audit --json --after 0-0"))
    .action(({ after, json, limit, ...filter }: Flags, command: Command) =>
      withMesh(command, async (mesh) => {
        const rows: string[][] = [];
        let left = limit ?? ((filter.since ?? after) === undefined ? 100 : Number.POSITIVE_INFINITY);
        const order = { cursor: after, oldestFirst: after !== undefined };
        for await (const entry of mesh.audit({ ...filter, ...order, outcomes: true })) {
          if (json) printJson(entry);
          else rows.push(rowOf(entry));
          await printed();
          if (--left === 0) break;
        }
        if (!json) printTable(headings, rows);
      }),
    );
}

function rowOf({ time, who, address, action, members, details, refusal, outcome }: AuditEntry): string[] {
  const { job = "", ...others } = details;
  const pairs = Object.entries(others)
    .sort()
    .map(([key, value]) => `${key}=${excerpt(value, longestCell)}`);
  const what = [...pairs, ...(refusal ? [`REFUSED: ${refusal}`] : [])].join(" ");
  const ending = refusal ? "refused" : outcome ? countsOf(outcome) : "";
  return [timeText(time), who, action, job, ending, excerpt(foldIds(members), longestCell), address, what];
}
