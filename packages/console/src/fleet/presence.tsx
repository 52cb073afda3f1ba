import type { MemberJson } from "@muster/protocol";

export function Presence({ member: { online, inGrace, removing, failure } }: { member: MemberJson }) {
  const state = removing ? "removing" : failure ? "failing" : online ? "online" : inGrace ? "returning" : "away";
  return (
    <span className="presence" data-state={state}>
      {state}
    </span>
  );
}
