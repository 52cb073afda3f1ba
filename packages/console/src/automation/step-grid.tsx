import { TextInput } from "@mantine/core";
import type { ExecutionPlanJson } from "@muster/protocol";
import { type CellWord, cellWordOf, plainLine } from "@muster/text";
import { Search, SearchX } from "lucide-react";
import { type CSSProperties, useMemo } from "react";
import { Link } from "wouter";
import { Panel } from "../components/page.tsx";
import { Empty } from "../components/states.tsx";
import { Legend, labelOf, Mark } from "../components/status.tsx";
import { counted } from "../components/text.tsx";
import { useParam, useTypedParam } from "../components/url-state.ts";
import { useVirtualRows } from "../components/virtual-rows.ts";
import type { Cells } from "./use-execution.ts";

/** As in tables.css. */
const rowPx = 40;

/** Where a member stands as a whole: the first of these that any of its cells has. */
const standings: readonly CellWord[] = [
  "lost",
  "undo_failed",
  "undoing",
  "retrying",
  "running",
  "failed",
  "timed_out",
  "unreachable",
  "cancelled",
  "queued",
];

interface Props {
  readonly plan: ExecutionPlanJson;
  readonly cells: Cells;
  /** Where a cell leads. */
  readonly hrefOfCell: (member: string, step: string) => string;
}

/** Members by steps. Only the rows on screen are drawn. */
export function StepGrid({ plan, cells, hrefOfCell }: Props) {
  const [only, setOnly] = useParam("status");
  const search = useTypedParam("find");
  const stepsOf = useMemo(() => stepsByMember(plan), [plan]);
  const wordAt = (member: string, step: string): CellWord => cellWordOf(cells.get(member)?.get(step) ?? {});
  function standingOf(member: string): CellWord {
    const own = stepsOf.get(member) ?? [];
    const words = own.map((step) => wordAt(member, step));
    const wasStopped = own.some((step) =>
      /ROLLOUT_STOPPED|CANCELLED/.test(cells.get(member)?.get(step)?.step?.reason ?? ""),
    );
    return standings.find((word) => words.includes(word)) ?? (wasStopped ? "skipped" : "succeeded");
  }
  const all = [...stepsOf.keys()].map((member) => ({ member, standing: standingOf(member) }));
  const shown = all.filter(
    ({ member, standing }) => ["", standing].includes(only) && member.includes(search.settled.trim()),
  );

  return (
    <Panel
      flush
      title={counted(all.length, "member")}
      actions={
        <>
          <Legend
            words={["succeeded", ...standings, "skipped"]}
            statuses={all.map(({ standing }) => standing)}
            chosen={only}
            onChoose={setOnly}
          />
          <TextInput
            size="xs"
            aria-label="Find a member"
            placeholder="Find a member"
            leftSection={<Search size={13} />}
            value={search.typed}
            onChange={({ target }) => search.type(target.value)}
          />
        </>
      }
    >
      {shown.length === 0 ? (
        <Empty icon={SearchX} title="No member passes these filters" />
      ) : (
        <Rows
          plan={plan}
          members={shown.map(({ member }) => member)}
          stepsOf={stepsOf}
          wordAt={wordAt}
          hrefOfCell={hrefOfCell}
        />
      )}
    </Panel>
  );
}

interface RowsProps extends Omit<Props, "cells"> {
  readonly members: readonly string[];
  readonly stepsOf: ReadonlyMap<string, readonly string[]>;
  readonly wordAt: (member: string, step: string) => CellWord;
}

/** Apart from the counts, so that scrolling does not go through every member. */
function Rows({ plan, members, stepsOf, wordAt, hrefOfCell }: RowsProps) {
  const columns = plan.stages.flatMap(({ name, steps }) => steps.map(({ id }) => ({ id, stage: plainLine(name) })));
  const steps = columns.map(({ id }) => id);
  const { ref, rows, offsetPx, heightPx } = useVirtualRows(members.length, rowPx);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section ref={ref} className="table-scroll step-grid" aria-label="Members by steps" tabIndex={0}>
      <table
        className="table even-rows"
        aria-rowcount={members.length + 1}
        style={{ "--steps": steps.length } as CSSProperties}
      >
        <thead>
          <tr aria-rowindex={1}>
            <th>Member</th>
            {columns.map(({ id, stage }) => (
              <th key={id} title={stage ? `${stage}: ${id}` : id}>
                {stage && <span className="stage-name">{stage}</span>}
                {id}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          <tr aria-hidden style={{ height: offsetPx }} />
          {rows.map((row) => {
            const member = members[row] ?? "";
            return (
              <tr key={member} aria-rowindex={row + 2}>
                <th scope="row" title={member}>
                  {member}
                </th>
                {steps.map((step) => (
                  <td key={step}>
                    {stepsOf.get(member)?.includes(step) && (
                      <Cell word={wordAt(member, step)} name={`${step} on ${member}`} href={hrefOfCell(member, step)} />
                    )}
                  </td>
                ))}
              </tr>
            );
          })}
          <tr aria-hidden style={{ height: Math.max(0, heightPx - offsetPx - rows.length * rowPx) }} />
        </tbody>
      </table>
    </section>
  );
}

function Cell({ word, name, href }: { word: CellWord; name: string; href: string }) {
  if (word === "queued") return <span className="dimmed">queued</span>;
  return (
    <Link href={href} replace className="status row-link" aria-label={`${labelOf(word)}: ${name}`}>
      <Mark status={word} /> <span>{labelOf(word)}</span>
    </Link>
  );
}

function stepsByMember({ stages }: ExecutionPlanJson): Map<string, string[]> {
  const steps = new Map<string, string[]>();
  for (const stage of stages) {
    const ids = stage.steps.map(({ id }) => id);
    for (const member of stage.members) steps.set(member, [...(steps.get(member) ?? []), ...ids]);
  }
  return steps;
}
