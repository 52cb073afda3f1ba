import { isFinalState } from "@muster/protocol";
import type { Dependencies } from "../dependencies.ts";
import type { Cursors, Head, Update } from "./execution-store.ts";
import { noticesOf } from "./notices.ts";

/** Every change of an execution passes here. Returns nothing if somebody else has written since `before` was read. */
export async function writeExecution(
  { executions, observer, log }: Dependencies,
  before: Head,
  update: Omit<Update, "notices">,
): Promise<Required<Cursors> | undefined> {
  const { record } = update;
  const added = await executions.update(before.revision, { ...update, notices: noticesOf(before.record, record) });
  if (added && record.state !== before.record.state) {
    log.info({ execution: record.id, runbook: record.runbook, state: record.state }, "an execution changed its state");
    if (isFinalState(record.state)) observer?.executionEnded(record.state);
  }
  return added;
}
