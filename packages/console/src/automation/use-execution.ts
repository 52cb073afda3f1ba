import type { ExecutionJson, StatusWord, StepUpdateJson } from "@muster/protocol";
import type { StepCell } from "@muster/text";
import { useRef, useState } from "react";
import { useStream } from "../api/streams.ts";
import { wordOf } from "../components/text.tsx";

export type StepState = Omit<StepUpdateJson, "status" | "members"> & { readonly status: StatusWord };

/** By the member's id, and then by the step's. A step that has not been reached is absent. */
export type Cells = ReadonlyMap<string, ReadonlyMap<string, StepCell<StepState>>>;

/** Follows an execution from its start, and after a break from its cursor. `cells` changes along with `execution`. */
export function useExecution(executionId: string): { execution?: ExecutionJson; cells: Cells; failure?: Error } {
  const [execution, setExecution] = useState<ExecutionJson>();
  const known = useRef({ cursor: "", cells: new Map<string, Map<string, StepCell<StepState>>>() }).current;
  const failure = useStream(
    "WatchExecution",
    { executionId },
    (messages) => {
      for (const { members, ...update } of messages.flatMap(({ updates }) => updates)) {
        const state = { ...update, status: wordOf(update.status) as StatusWord };
        for (const member of members) {
          const row = known.cells.get(member) ?? new Map();
          known.cells.set(
            member,
            row.set(state.step, { ...row.get(state.step), [state.undo ? "undo" : "step"]: state }),
          );
        }
      }
      known.cursor = messages.at(-1)?.cursor ?? known.cursor;
      const latest = messages.findLast((message) => message.execution)?.execution;
      if (latest) setExecution(latest);
    },
    () => ({ cursor: known.cursor }),
  );
  return { execution, cells: known.cells, failure };
}
