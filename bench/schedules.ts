import { sleep } from "@muster/base";
import type { Mesh, Slot, TimingOptions } from "@muster/client";
import pLimit from "p-limit";
import { type Process, residentBytes, until } from "../test/support/process.ts";
import { TestMesh } from "../test/support/test-mesh.ts";
import { cpuMsOf } from "./cpu.ts";
import { Fleet } from "./fleet-returns/fleet.ts";
import type { Report } from "./report.ts";
import { rounded } from "./timing.ts";

const agents = 100;
const idleMs = 60_000;
const burstSizes = [100, 1000];
const limit = pLimit(16);
const callEach = <Item, Value>(items: readonly Item[], call: (item: Item, i: number) => Promise<Value>) =>
  Promise.all(items.map((item, i) => limit(call, item, i)));

/** How long after its time each slot's job was stored. */
interface Delays {
  readonly slots: number;
  readonly percentWithinASecond: number;
  readonly medianMs: number;
  readonly p99Ms: number;
  readonly longestMs: number;
}

/** Each schedule pings one agent. */
export async function runSchedules(count: number, everyMs: number): Promise<Report<object>> {
  const mesh = await TestMesh.start({ split: "all", serve: ["--join-rate", "100000"] });
  const fleet = new Fleet(mesh, "/dev/shm");
  const { client } = mesh;
  const numbers = Array.from({ length: count }, (_, i) => i);
  const add = (i: number, timing: TimingOptions) =>
    client.schedules.add(`schedule-${i}`, { ...timing, job: { target: `agent-${i % agents}`, function: "test.ping" } });
  try {
    await fleet.growTo(agents);
    console.error(`Adding ${count} schedules, and leaving the service idle`);
    await callEach(numbers, (i) => add(i, { at: new Date("2100-01-01T00:00:00Z") }));
    const idle = await weighIdle(mesh.services);

    const bursts: Record<number, Delays> = {};
    for (const size of burstSizes.filter((each) => each <= count)) {
      console.error(`Making ${size} of them due at one instant`);
      const at = new Date(Date.now() + 2000 + size * 15);
      await callEach(numbers.slice(0, size), (i) => add(i, { at }));
      const due = numbers.slice(0, size).map(() => at.toISOString());
      // Asking for the ledgers any sooner would slow the slots down.
      await sleep(at.getTime() - Date.now() + size * 20);
      bursts[size] = delaysOf(await readSlots(client, due));
    }

    console.error(`Spreading them evenly over ${everyMs / 1000} s, and waiting for one slot of each`);
    const startMs = performance.now();
    const due = await callEach(numbers, async (i) => {
      await sleep(startMs + (i * everyMs) / count - performance.now());
      return (await add(i, { everyMs })).next[0] ?? "";
    });
    await sleep(everyMs + 2000);
    const spread = delaysOf(await readSlots(client, due));
    const violations = spread.percentWithinASecond < 99 ? ["fewer than 99% of the slots started within 1 s"] : [];
    return {
      figures: { schedules: count, idle, slotsPerSecond: rounded((1000 * count) / everyMs), spread, bursts },
      violations,
    };
  } finally {
    await fleet.stop();
    await mesh.stop();
  }
}

/** The other services are weighed too, to show what any service costs. */
async function weighIdle(services: ReadonlyMap<string, Process>): Promise<object> {
  await sleep(idleMs);
  const before = [...services].map(([name, { pid }]) => ({ name, pid, cpuMs: cpuMsOf(pid) }));
  await sleep(idleMs);
  const weights = before.map(({ name, pid, cpuMs }) => {
    const percentOfACore = rounded((100 * (cpuMsOf(pid) - cpuMs)) / idleMs);
    return [name, { percentOfACore, residentMiB: rounded(residentBytes(pid) / 2 ** 20) }];
  });
  return Object.fromEntries(weights);
}

/** `due` has the time of one slot for each schedule in turn. */
function readSlots({ schedules }: Mesh, due: readonly string[]): Promise<Slot[]> {
  const entryOf = async (i: number): Promise<Slot | undefined> =>
    (await schedules.get(`schedule-${i}`)).slots.find(({ at }) => at === due[i]);
  return callEach(due, (_, i) => until(`the entry of schedule-${i}`, () => entryOf(i)));
}

/** A slot that did not start counts as late without end. */
function delaysOf(slots: readonly Slot[]): Delays {
  const delays = slots
    .map(({ at, startedAt }) => (startedAt ? Date.parse(startedAt) - Date.parse(at) : Number.POSITIVE_INFINITY))
    .sort((a, b) => a - b);
  const quantile = (share: number): number => delays[Math.ceil(share * delays.length) - 1] ?? Number.NaN;
  return {
    slots: delays.length,
    percentWithinASecond: Math.floor((10_000 * delays.filter((ms) => ms <= 1000).length) / delays.length) / 100,
    medianMs: quantile(0.5),
    p99Ms: quantile(0.99),
    longestMs: quantile(1),
  };
}
