import type { MemberJson } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { useEffect } from "react";
import { Link } from "wouter";
import { Labels, valueText } from "../components/text.tsx";
import { useVirtualRows } from "../components/virtual-rows.ts";
import { Presence } from "./presence.tsx";

interface Props {
  /** Those that have been fetched, which begin with the member number `skip` of `total`. */
  readonly members: readonly MemberJson[];
  readonly skip: number;
  readonly total: number;
  readonly facts: readonly string[];
  /** Told the number of the first row on screen. */
  readonly onScroll: (first: number) => void;
}

/** As in tables.css. */
const rowPx = 40;

export function MemberTable({ members, skip, total, facts, onScroll }: Props) {
  const { ref, rows, first, offsetPx, heightPx } = useVirtualRows(total, rowPx);
  useEffect(() => onScroll(first), [first, onScroll]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section ref={ref} className="table-scroll fill" aria-label="Members" tabIndex={0}>
      <table className="table even-rows" aria-rowcount={total + 1} style={{ minWidth: 510 + 130 * facts.length }}>
        <thead>
          <tr aria-rowindex={1}>
            <th>Member</th>
            <th style={{ width: 140 }}>State</th>
            {facts.map((key) => (
              <th key={key}>{key}</th>
            ))}
            <th style={{ width: "28%" }}>Labels</th>
          </tr>
        </thead>
        <tbody>
          <tr aria-hidden style={{ height: offsetPx }} />
          {rows.map((row) => (
            <Row key={row} row={row} member={members[row - skip]} facts={facts} />
          ))}
          <tr aria-hidden style={{ height: Math.max(0, heightPx - offsetPx - rows.length * rowPx) }} />
        </tbody>
      </table>
    </section>
  );
}

function Row({ row, member, facts }: { row: number; member: MemberJson | undefined; facts: readonly string[] }) {
  if (member === undefined) {
    return (
      <tr aria-rowindex={row + 2}>
        <td colSpan={facts.length + 3} className="dimmed">
          Loading…
        </td>
      </tr>
    );
  }
  const values = new Map(Object.entries(member.facts ?? {}));
  return (
    <tr aria-rowindex={row + 2}>
      <td>
        <Link href={`/members/${member.id}`} className="row-link" title={member.id}>
          {member.id}
        </Link>
      </td>
      <td>
        <Presence member={member} /> <span className="dimmed">{plainLine(member.version)}</span>
      </td>
      {facts.map((key) => (
        <td key={key}>{valueText(values.get(key)).slice(0, 200)}</td>
      ))}
      <td>
        <Labels pairs={member.labels} />
      </td>
    </tr>
  );
}
