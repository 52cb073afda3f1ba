/** Enough that a slow link to a context is kept full, and few enough for the limit on open files. */
const usualConcurrency = 64;

/**
 * Maps items concurrently, and returns the results in order. After a failure it starts no more items. It throws only
 * once the items under way have ended, so that nothing is still being written by then.
 */
export async function mapConcurrently<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
  concurrency = usualConcurrency,
): Promise<Result[]> {
  const results: Result[] = [];
  const queue = items.entries();
  const failures: unknown[] = [];
  const worker = async (): Promise<void> => {
    for (const [i, item] of queue) {
      if (failures.length > 0) return;
      results[i] = await work(item);
    }
  };
  await Promise.all(
    Array.from({ length: Math.min(concurrency, items.length) }, () => worker().catch((error) => failures.push(error))),
  );
  if (failures.length > 0) throw failures[0];
  return results;
}
