import { formatCount } from "../components/text.tsx";

interface Chip {
  readonly id: string;
  readonly online: boolean;
  readonly canary?: boolean;
}

/** The first of `total` members. */
export function MemberChips({ members, total }: { members: readonly Chip[]; total: number }) {
  return (
    total > 0 && (
      <ul className="chips" aria-label="Matching members">
        {members.map(({ id, online, canary }) => (
          <li key={id} className="presence" data-state={online ? "online" : "away"}>
            {id}
            {canary && " (canary)"}
            {!online && " (away)"}
          </li>
        ))}
        {total > members.length && <li>and {formatCount(total - members.length)} more</li>}
      </ul>
    )
  );
}
