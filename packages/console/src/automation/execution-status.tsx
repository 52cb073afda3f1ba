import { type ExecutionJson, type ExecutionStateWord, wordOfEnum } from "@muster/protocol";
import { labelOf, type Marked, PartsBar, Status } from "../components/status.tsx";

const marks: Readonly<Record<ExecutionStateWord, Marked>> = {
  awaiting_approval: "awaiting",
  running: "running",
  paused: "held",
  succeeded: "succeeded",
  failed: "failed",
  cancelled: "cancelled",
  rejected: "unreachable",
  expired: "timed_out",
};

export const stateOf = ({ state }: ExecutionJson): ExecutionStateWord => wordOfEnum("EXECUTION_STATE", state);

export function ExecutionStatus({ execution }: { execution: ExecutionJson }) {
  const state = stateOf(execution);
  return <Status status={marks[state]} label={execution.cancelling ? "cancelling" : labelOf(state)} />;
}

export function MembersBar({ execution: { counts } }: { execution: ExecutionJson }) {
  if (counts === undefined) return null;
  const { succeeded, failed, lost, skipped, running, waiting } = counts;
  return <PartsBar counts={{ succeeded, failed, lost, skipped, running, queued: waiting }} />;
}
