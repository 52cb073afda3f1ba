import type { Spread } from "./row.ts";

/** One way to do a piece of work. It throws if the answer is wrong. */
export type Candidate = () => Promise<unknown>;

/**
 * `first` is the time of the very first call. The spread and the 99th percentile leave that call out, unless there were
 * no warm-ups.
 */
export type Timing = Spread & { readonly first: number; readonly p99: number };

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? Number.NaN) + (sorted[sorted.length >> 1] ?? Number.NaN)) / 2;
}

function p99Of(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * 0.99) - 1] ?? Number.NaN;
}

/** Rounds to three significant figures. */
export function rounded(value: number): number {
  return Number(value.toPrecision(3));
}

export function spreadOf(values: readonly number[]): Spread {
  return { median: rounded(median(values)), min: rounded(Math.min(...values)), max: rounded(Math.max(...values)) };
}

export function checkAnswer(isRight: unknown, what: string): void {
  if (!isRight) throw new Error(`a wrong answer: ${what}`);
}

/** Times the candidates in turn, round after round, so that whatever disturbs the machine disturbs them all. In ms. */
export async function timeInterleaved<Name extends string>(
  candidates: Record<Name, Candidate>,
  {
    rounds,
    warmUps = 1,
    before,
  }: { readonly rounds: number; readonly warmUps?: number; readonly before?: (isWarmUp: boolean) => unknown },
): Promise<Record<Name, Timing>> {
  const entries = Object.entries<Candidate>(candidates).map(([name, run]) => ({ name, run, times: [] as number[] }));
  for (let round = -warmUps; round < rounds; round++) {
    for (const { run, times } of entries) {
      await before?.(round < 0);
      const startMs = performance.now();
      await run();
      times.push(performance.now() - startMs);
    }
  }
  const timings = entries.map(({ name, times }) => [
    name,
    { ...spreadOf(times.slice(warmUps)), first: rounded(times[0] ?? 0), p99: rounded(p99Of(times.slice(warmUps))) },
  ]);
  return Object.fromEntries(timings);
}
