import { markdownTable, type Row, tableOf } from "../row.ts";
import { echo, firstPrompt } from "./interactive.ts";
import { type LinkName, type TunnelTestbed, withTunnelTestbed } from "./testbed.ts";
import { cpuHeadings, throughput } from "./throughput.ts";
import { memoryHeadings, underLoad } from "./under-load.ts";

export interface TunnelOptions {
  readonly links: readonly LinkName[];
  /** The round trip that is added, in ms. */
  readonly delay: number;
  readonly rounds: number;
  readonly keys: number;
  readonly mib: number;
  readonly seconds: number;
}

interface Measured {
  readonly rows: readonly Row[];
  readonly cpu?: readonly string[][];
  readonly memory?: readonly string[][];
}

const parts: Record<string, (testbed: TunnelTestbed, options: TunnelOptions) => Promise<Measured>> = {
  prompt: async (testbed, { rounds }) => ({ rows: await firstPrompt(testbed, 3 * rounds) }),
  echo: async (testbed, { keys }) => ({ rows: await echo(testbed, keys) }),
  // Before any transfer has grown the processes whose memory it reads.
  load: (testbed, { seconds }) => underLoad(testbed, seconds),
  forward: throughput,
};

export const tunnelParts = Object.keys(parts);

/** Measures tunnels beside OpenSSH, and returns the tables. With no names, it measures every part. */
export async function runTunnels(names: readonly string[], options: TunnelOptions): Promise<string> {
  const chosen = Object.entries(parts).filter(([name]) => names.length === 0 || names.includes(name));
  const measured: Measured[] = [];
  for (const link of options.links) {
    await withTunnelTestbed(link, options.delay, async (testbed) => {
      for (const [name, measure] of chosen) {
        console.error(`Measuring ${name}, ${testbed.where}`);
        measured.push(await measure(testbed, options));
      }
    });
  }
  const [cpu, memory] = [measured.flatMap((each) => each.cpu ?? []), measured.flatMap((each) => each.memory ?? [])];
  const hasDelay = options.links.some((link) => link !== "loopback");
  return [
    tableOf(measured.flatMap(({ rows }) => rows)),
    cpu.length > 0 && markdownTable(cpuHeadings, cpu),
    memory.length > 0 && markdownTable(memoryHeadings, memory),
    hasDelay && `Where a row names a delay, ssh has the same ${options.delay} ms round trip between ssh and sshd.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
