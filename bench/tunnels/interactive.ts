import { sleep } from "@muster/base";
import { once, type Row } from "../row.ts";
import { timeInterleaved } from "../timing.ts";
import { Shell } from "./shell.ts";
import type { TunnelTestbed } from "./testbed.ts";

/** Every process is asleep again when the next key comes, as it is for a person. */
export const betweenKeysMs = 10;

/** From starting the command to the first prompt. */
export async function firstPrompt(testbed: TunnelTestbed, rounds: number): Promise<Row[]> {
  const { mesh, where } = testbed;
  let last: Shell | undefined;
  let hasFreshAgent = false;

  async function before(): Promise<void> {
    await last?.exit();
    if (!hasFreshAgent) {
      await mesh.agents.get("fresh")?.stop();
      await testbed.startAgent("fresh");
      hasFreshAgent = true;
      // An agent that has just connected is still gathering its facts.
      await sleep(1000);
    }
    await sleep(200);
  }
  const { warm, ssh, cold } = await timeInterleaved(
    {
      warm: async () => {
        last = await Shell.byMuster(testbed);
      },
      ssh: async () => {
        last = await Shell.bySsh(testbed);
      },
      cold: async () => {
        hasFreshAgent = false;
        last = await Shell.byMuster(testbed, "fresh");
      },
    },
    { rounds, before },
  );
  await last?.exit();
  await mesh.agents.get("fresh")?.stop();
  const common = { against: "a fresh `ssh -tt`", unit: "ms", theirs: ssh, goal: { within: 1 } } as const;
  return [
    { ...common, work: `the first prompt, ${where}`, ours: warm },
    { ...common, work: `the first prompt of an agent's first tunnel, ${where}`, ours: cold },
  ];
}

/** From writing a key to reading its echo. */
export async function echo(testbed: TunnelTestbed, keys: number): Promise<Row[]> {
  const [ours, theirs] = [await Shell.byMuster(testbed), await Shell.bySsh(testbed)];
  async function before(): Promise<void> {
    for (const shell of [ours, theirs]) await shell.endLineIfLong();
    await sleep(betweenKeysMs);
  }
  const { muster, ssh } = await timeInterleaved(
    { muster: () => ours.typeKey(), ssh: () => theirs.typeKey() },
    { rounds: keys, warmUps: 10, before },
  );
  for (const shell of [ours, theirs]) await shell.exit();
  const common = { against: "`ssh -tt`", unit: "ms", goal: { plus: 2 } } as const;
  return [
    { ...common, work: `a key's echo, ${testbed.where}`, ours: muster, theirs: ssh },
    {
      ...common,
      work: `a key's echo, 99th percentile, ${testbed.where}`,
      ours: once(muster.p99),
      theirs: once(ssh.p99),
    },
  ];
}
