import { sleep } from "@muster/base";
import { type ErrorCode, hasCode } from "@muster/protocol";

/** Longer than any outage that a benchmark causes. */
const retryTimeoutMs = 120_000;

/**
 * Repeats a call, as a careful client does, for as long as it fails with UNAVAILABLE or with one of the codes in
 * `also`.
 */
export async function retryWhileUnavailable<Value>(call: () => Promise<Value>, ...also: ErrorCode[]): Promise<Value> {
  for (const deadline = performance.now() + retryTimeoutMs; ; await sleep(50)) {
    try {
      return await call();
    } catch (error) {
      if (!hasCode(error, "UNAVAILABLE", ...also) || performance.now() > deadline) throw error;
    }
  }
}
