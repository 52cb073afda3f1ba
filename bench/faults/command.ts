import type { PlannedJob } from "./plan.ts";

export interface Output {
  readonly stdout: string;
  readonly stderr: string;
}

/** What the commands themselves wrote down about one run, with no help from the mesh. */
export interface Trace {
  readonly starts: number;
  readonly ends: number;
}

/** A shell command whose first and last acts are to append to the file that `$LEDGER` names. */
export function commandOf({ number, pieces, pauseMs, countTo, exitCodes }: PlannedJob): string {
  const run = `${number} $MUSTER_MEMBER_ID`;
  const pause = pauseMs > 0 ? [`sleep ${pauseMs / 1000}`] : [];
  return [
    `echo "start ${run}" >> "$LEDGER"`,
    ...range(pieces).flatMap((piece) => [`echo "out ${run} ${piece} ✓"`, `echo "err ${run} ${piece}" >&2`, ...pause]),
    ...(countTo > 0 ? [`seq ${countTo}`] : []),
    `echo "end ${run}" >> "$LEDGER"`,
    ...Object.entries(exitCodes).map(([id, code]) => `[ "$MUSTER_MEMBER_ID" != ${id} ] || exit ${code}`),
  ].join("\n");
}

export const moduleName = "ledger";

/** An Ansible module of the old style, which keeps the ledger as a command does. */
export const moduleSource = `#!/bin/sh
. "$1"
echo "start $number $MUSTER_MEMBER_ID" >> "$LEDGER"
sleep "$pause"
echo "end $number $MUSTER_MEMBER_ID" >> "$LEDGER"
echo "{\\"changed\\": true, \\"run\\": \\"$number $MUSTER_MEMBER_ID\\"}"
`;

/** What the run writes if it gets to its end. */
export function outputOf({ kind, number, pieces, countTo }: PlannedJob, member: string): Output {
  if (kind !== "command") return { stdout: "", stderr: "" };
  const lines = (count: number, line: (n: number) => string): string =>
    range(count)
      .map((n) => `${line(n)}\n`)
      .join("");
  return {
    stdout: lines(pieces, (piece) => `out ${number} ${member} ${piece} ✓`) + lines(countTo, String),
    stderr: lines(pieces, (piece) => `err ${number} ${member} ${piece}`),
  };
}

export function parseLedger(text: string): (job: PlannedJob, member: string) => Trace {
  const counts = new Map<string, number>();
  for (const line of text.split("\n")) counts.set(line, (counts.get(line) ?? 0) + 1);
  return ({ number }, member) => ({
    starts: counts.get(`start ${number} ${member}`) ?? 0,
    ends: counts.get(`end ${number} ${member}`) ?? 0,
  });
}

function range(count: number): number[] {
  return Array.from({ length: count }, (_, i) => i + 1);
}
