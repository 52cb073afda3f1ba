import { quote } from "@muster/base";
import { invalid, isJobId, isRunbookScope, MusterError } from "@muster/protocol";
import type { Dependencies } from "../dependencies.ts";
import type { TokenCaller } from "../peers.ts";
import { type Head, noSuchExecution } from "./execution-store.ts";
import type { ExecutionRecord } from "./record.ts";

const maxCandidates = 100;

export function isVisible({ starter }: ExecutionRecord, { uid, scope }: TokenCaller): boolean {
  return !isRunbookScope(scope) || starter.uid === uid;
}

/** The execution that an id, or a unique prefix of one, means. One that the caller may not see does not exist. */
export async function findExecution({ executions }: Dependencies, given: string, caller: TokenCaller): Promise<Head> {
  if (!/^[0-9a-f]{1,20}$/.test(given)) {
    const form = "an id is 20 hex digits, of which the first few will do";
    throw new MusterError("NOT_FOUND", `there is no execution ${quote(given)}: ${form}`);
  }
  const candidates = isJobId(given) ? [] : await executions.withPrefix(given, maxCandidates);
  const [first, second] = candidates.filter((record) => isVisible(record, caller));
  if (second || candidates.length === maxCandidates) {
    throw invalid(`several executions have an id that begins with ${given}: give more digits`);
  }
  const head = await executions.read(first?.id ?? given);
  if (head === undefined || !isVisible(head.record, caller)) throw noSuchExecution(given);
  return head;
}
