import { excerpt } from "@muster/base";
import type { AuditEntry } from "@muster/client";
import type { Command } from "commander";
import { foldIds } from "../display/fold-ids.ts";
import { printed, printJson, printTable } from "../display/terminal.ts";
import { asInteger, asMs, examples, withMesh } from "../options.ts";

interface Flags {
  readonly since?: number;
  readonly who?: string;
  readonly member?: string;
  readonly refused?: boolean;
  readonly after?: string;
  readonly limit?: number;
  readonly json?: boolean;
}

export function addAuditCommand(program: Command): void {
  program
    .command("audit")
    .description("read the audit log, newest first: who did what to which members, and what was refused")
    .option("--since <duration>", "only this far back, such as 24h", asMs)
    .option("--who <name>", "only what this token or agent did")
    .option("--member <id>", "only what concerned this member")
    .option("--refused", "only refusals")
    .option("--after <cursor>", "for export: oldest first, from just after this entry, or from the start with 0-0")
    .option("--limit <n>", "how many to list (default: 100, or all with --since or --after)", asInteger(1))
    .option("--json", "print one line of JSON for each entry")
    .addHelpText("after", examples("muster audit --member web-1 --since 24h", "muster audit --json --after 0-0"))
    .action(({ since, after, json, limit, ...filter }: Flags, command: Command) =>
      withMesh(command, async (mesh) => {
        const rows: string[][] = [];
        const earliestMs = since === undefined ? 0 : Date.now() - since;
        let left = limit ?? ((since ?? after) === undefined ? 100 : Number.POSITIVE_INFINITY);
        for await (const entry of mesh.audit({ cursor: after, oldestFirst: after !== undefined })) {
          const isTooOld = Date.parse(entry.time) < earliestMs;
          if (isTooOld && after === undefined) break;
          if (isTooOld || !passes(entry, filter)) continue;
          if (json) printJson(entry);
          else rows.push(rowOf(entry));
          await printed();
          if (--left === 0) break;
        }
        if (!json) printTable(["TIME", "WHO", "FROM", "ACTION", "MEMBERS", "DETAILS"], rows);
      }),
    );
}

function passes(entry: AuditEntry, { who, member, refused }: Flags): boolean {
  return (
    (who === undefined || entry.who.split(" ").at(-1) === who) &&
    (member === undefined || entry.members.includes(member)) &&
    (!refused || entry.refusal !== undefined)
  );
}

function rowOf({ time, who, address, action, members, details, refusal }: AuditEntry): string[] {
  const pairs = Object.entries(details)
    .sort()
    .map(([key, value]) => `${key}=${excerpt(value, 60)}`);
  const what = [...pairs, ...(refusal ? [`REFUSED: ${refusal}`] : [])].join(" ");
  return [time.replace(/\.\d+Z$/, "Z"), who, address, action, excerpt(foldIds(members), 40), what];
}
