import { type ExecutionStateWord, enumOfWord, executionStates } from "@muster/protocol";
import { SearchX } from "lucide-react";
import { Page } from "../components/page.tsx";
import { Empty } from "../components/states.tsx";
import { labelOf } from "../components/status.tsx";
import { ChoiceFilter, TextFilter, useFilters } from "../logs/filters.tsx";
import { ExecutionList } from "./execution-list.tsx";

export function ExecutionsPage() {
  const { runbook, state } = useFilters();
  const states = executionStates.map((value) => ({ value, label: labelOf(value) }));
  return (
    <Page title="Executions" summary="Each use of a runbook, newest first.">
      <div className="filters few">
        <ChoiceFilter name="state" label="State" choices={states} />
        <TextFilter name="runbook" label="Runbook" />
      </div>
      <ExecutionList
        filter={{ runbook, state: state ? enumOfWord("EXECUTION_STATE", state as ExecutionStateWord) : undefined }}
        empty={runbook || state ? <Empty icon={SearchX} title="No execution passes these filters" /> : undefined}
      />
    </Page>
  );
}
