import { sleep } from "@muster/base";
import { type ErrorCode, hasCode } from "@muster/protocol";

/** Longer than any outage that a benchmark causes. */
const patienceMs = 120_000;

/** Repeats a call for as long as the mesh is unavailable, as a careful client does, or fails with one of `also`. */
export async function persist<Value>(call: () => Promise<Value>, ...also: ErrorCode[]): Promise<Value> {
  for (const deadline = performance.now() + patienceMs; ; await sleep(50)) {
    try {
      return await call();
    } catch (error) {
      if (!hasCode(error, "UNAVAILABLE", ...also) || performance.now() > deadline) throw error;
    }
  }
}
