import type { Process } from "../../test/support/process.ts";
import { cpuMsOf } from "../cpu.ts";
import { succeeded } from "../peers/testbed.ts";
import type { Row } from "../row.ts";
import { median, timeInterleaved } from "../timing.ts";
import { type ForwardedPort, forwardByMuster, forwardBySsh, type Transfer } from "./forwarded-port.ts";
import type { TunnelTestbed } from "./testbed.ts";

export const cpuHeadings = ["Work", "muster's CPU seconds", "ssh's CPU seconds"];

const MiB = 2 ** 20;
const warmUpBytes = 16 * MiB;

/** One connection through a forwarded port, in each direction. `cpu` has a line for each row. */
export async function throughput(
  testbed: TunnelTestbed,
  { mib, rounds }: { readonly mib: number; readonly rounds: number },
): Promise<{ rows: Row[]; cpu: string[][] }> {
  const [ours, theirs] = [await forwardByMuster(testbed), await forwardBySsh(testbed)];
  for (const port of [ours, theirs])
    succeeded(await port.start({ upBytes: warmUpBytes, downBytes: warmUpBytes }).finished);

  const [rows, cpu]: [Row[], string[][]] = [[], []];
  const directions = { to: { upBytes: mib * MiB, downBytes: 0 }, from: { upBytes: 0, downBytes: mib * MiB } };
  for (const [direction, transfer] of Object.entries(directions)) {
    const [muster, ssh] = [
      metered(ours, testbed.relays.muster, transfer),
      metered(theirs, testbed.relays.ssh, transfer),
    ];
    const times = await timeInterleaved({ muster: muster.run, ssh: ssh.run }, { rounds, warmUps: 0 });
    const work = `${mib} MiB ${direction} the member, ${testbed.where}`;
    rows.push({ work, against: "`ssh -L`", unit: "ms", ours: times.muster, theirs: times.ssh, goal: { within: 2 } });
    cpu.push([work, muster.describeCpu(), ssh.describeCpu()]);
  }
  for (const port of [ours, theirs]) await port.close();
  return { rows, cpu };
}

/** A transfer that notes what each process spends on it. */
function metered(port: ForwardedPort, relay: Process | undefined, transfer: Transfer) {
  const pids = { ...port.pids, "the member's server": port.server.pid, ...(relay && { "the delay": relay.pid }) };
  const meters = Object.entries(pids).map(([name, pid]) => ({ name, pid, usedMs: [] as number[] }));
  return {
    async run(): Promise<void> {
      const before = meters.map(({ pid }) => cpuMsOf(pid));
      succeeded(await port.start(transfer).finished);
      for (const [i, { pid, usedMs }] of meters.entries()) usedMs.push(cpuMsOf(pid) - (before[i] ?? Number.NaN));
    },
    describeCpu: (): string =>
      meters.map(({ name, usedMs }) => `${name} ${(median(usedMs) / 1000).toFixed(2)}`).join(", "),
  };
}
