import { sleep } from "@muster/base";
import { type Process, residentBytes, until } from "../../test/support/process.ts";
import type { Row } from "../row.ts";
import { checkAnswer, spreadOf } from "../timing.ts";
import { forwardByMuster, type Transfer } from "./forwarded-port.ts";
import { betweenKeysMs } from "./interactive.ts";
import { Shell } from "./shell.ts";
import type { TunnelTestbed } from "./testbed.ts";

export const memoryHeadings = [
  "Load",
  "MiB moved",
  "The caller's MiB: before, half-way, at the end",
  "The publisher's",
  "The agent's",
];

const MiB = 2 ** 20;
const endless = Number.POSITIVE_INFINITY;

/** The stalls come first, so that no garbage of a transfer hides what they hold. */
const loads: Record<string, Transfer> = {
  "stalled by the caller's reader": { upBytes: 0, downBytes: endless, stalls: true },
  "stalled by the member's reader": { upBytes: endless, downBytes: 0, stalls: true },
  "flat out from the member": { upBytes: 0, downBytes: endless },
  "flat out to the member": { upBytes: endless, downBytes: 0 },
};

const movedBytesOf = ({ stdout }: Process): number => Number(/(\d+)\n$/.exec(stdout)?.[1] ?? 0);

/** A job and a shell on an agent that also carries a full tunnel. `memory` has a line for each load. */
export async function underLoad(testbed: TunnelTestbed, seconds: number): Promise<{ rows: Row[]; memory: string[][] }> {
  const { mesh, member, where } = testbed;
  const [shell, port] = [await Shell.byMuster(testbed), await forwardByMuster(testbed)];
  const residentMiB = (): number[] => Object.values(port.pids).map((pid) => Math.round(residentBytes(pid) / MiB));

  async function probe(forMs: number, times = { ping: [] as number[], echo: [] as number[] }) {
    const ping = async (): Promise<void> =>
      checkAnswer((await mesh.client.run(member, "test.ping").results())[0]?.status === "succeeded", "the ping");
    for (const deadline = performance.now() + forMs; performance.now() < deadline; await shell.endLineIfLong()) {
      times.ping.push(await timeAfterPause(ping));
      times.echo.push(await timeAfterPause(() => shell.typeKey()));
    }
    return times;
  }

  const halfMs = seconds * 500;
  await probe(halfMs);
  const [rows, memory]: [Row[], string[][]] = [[], []];
  for (const [name, transfer] of Object.entries(loads)) {
    const idle = await probe(halfMs);
    const before = residentMiB();
    const load = port.start(transfer);
    await until("the load to begin", () => movedBytesOf(load) > 0);
    const loaded = await probe(halfMs);
    const [halfWay, halfWayBytes] = [residentMiB(), movedBytesOf(load)];
    await probe(halfMs, loaded);
    const [atEnd, movedBytes] = [residentMiB(), movedBytesOf(load)];
    checkAnswer(load.running && (transfer.stalls || movedBytes > halfWayBytes), `the load stopped: ${load.stderr}`);
    await load.stop();
    // A stalled forward reads nothing from its connection, and so may not see that it has gone.
    for (const { id, function: kind } of (await mesh.client.tunnels.list()).tunnels)
      if (kind === "tunnel.port") await mesh.client.tunnels.close(id);

    const beside = `beside a tunnel ${name}, ${where}`;
    const common = { against: "the same when idle", unit: "ms" } as const;
    rows.push(
      { ...common, work: `\`test.ping\` ${beside}`, ours: spreadOf(loaded.ping), theirs: spreadOf(idle.ping) },
      { ...common, work: `a key's echo ${beside}`, ours: spreadOf(loaded.echo), theirs: spreadOf(idle.echo) },
    );
    const readings = before.map((first, i) => [first, halfWay[i], atEnd[i]].join(", "));
    memory.push([`${name}, ${where}`, String(Math.round(movedBytes / MiB)), ...readings]);
  }
  await Promise.all([shell.exit(), port.close()]);
  return { rows, memory };
}

async function timeAfterPause(work: () => Promise<void>): Promise<number> {
  await sleep(betweenKeysMs);
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}
