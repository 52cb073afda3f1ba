import { messageOf, sleep } from "@muster/base";
import { connect } from "@muster/client";

export interface Served {
  readonly calls: number;
  readonly slowestMs: number;
  readonly errors: readonly string[];
}

/**
 * A client that makes small calls until `done` aborts. Each has a new connection, as a command does, and so must queue
 * for its handshake with the agents. It tries a call again for `retryMs`, and that counts as part of the call's time.
 */
export async function callMeanwhile(meshDir: string, done: AbortSignal, retryMs = 0): Promise<Served> {
  const timesMs: number[] = [];
  const errors: string[] = [];
  do {
    const startMs = performance.now();
    const client = await connect({ dir: meshDir, retryMs });
    await client
      .jobs({ limit: 1 })
      .catch((error: unknown) => errors.push(`a client's call failed: ${messageOf(error)}`));
    timesMs.push(performance.now() - startMs);
    await client.close();
    await sleep(100);
  } while (!done.aborted);
  return { calls: timesMs.length, slowestMs: Math.round(Math.max(...timesMs)), errors };
}
