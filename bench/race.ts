/** One way to do a piece of work. It throws if the answer is wrong. */
export type Contender = () => Promise<unknown>;

export interface Timing {
  readonly medianMs: number;
  readonly leastMs: number;
  readonly mostMs: number;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? Number.NaN) + (sorted[sorted.length >> 1] ?? Number.NaN)) / 2;
}

/** To three figures. */
export function rounded(value: number): number {
  return Number(value.toPrecision(3));
}

/** Times each in turn, round after round, so that whatever disturbs the machine disturbs them all. */
export async function race<Name extends string>(
  contenders: Record<Name, Contender>,
  { rounds, warmUps = 1 }: { readonly rounds: number; readonly warmUps?: number },
): Promise<Record<Name, Timing>> {
  const entries = Object.entries<Contender>(contenders).map(([name, run]) => ({ name, run, times: [] as number[] }));
  for (let round = -warmUps; round < rounds; round++) {
    for (const { run, times } of entries) {
      const startMs = performance.now();
      await run();
      if (round >= 0) times.push(performance.now() - startMs);
    }
  }
  const timings = entries.map(({ name, times }) => [
    name,
    { medianMs: rounded(median(times)), leastMs: rounded(Math.min(...times)), mostMs: rounded(Math.max(...times)) },
  ]);
  return Object.fromEntries(timings);
}
