import type { ExecutionPlanJson, PlannedActionJson } from "@muster/protocol";
import { foldIds, plainLine } from "@muster/text";
import { useMemo } from "react";
import { counted } from "../components/text.tsx";
import { exactText } from "./call-text.ts";

/** What runs where. Nothing is cut short, since this is what an approver approves. */
export function PlanView({ plan: { stages, files } }: { plan: ExecutionPlanJson }) {
  return (
    <div className="plan">
      {stages.map(({ name, target, rollout, members, steps }) => (
        <section key={steps[0]?.id}>
          <h3>
            {name && `${plainLine(name)}: `}
            {counted(members.length, "member")} of <code>{plainLine(target)}</code>
          </h3>
          <Members members={members} target={target} />
          <p className="dimmed">{rollout ? `Rollout: ${plainLine(rollout)}.` : "All start at once."}</p>
          <ol>
            {steps.map(({ id, action, undo }) => (
              <li key={id}>
                {action && <Action name={id} action={action} />}
                {undo && <Action name="undo" action={undo} isUndo />}
              </li>
            ))}
          </ol>
        </section>
      ))}
      {files.map(({ path, sha256 }) => (
        <p key={sha256 + path} className="dimmed">
          File <code>{plainLine(path)}</code>: <code>{sha256}</code>
        </p>
      ))}
    </div>
  );
}

function Members({ members, target }: { members: readonly string[]; target: string }) {
  const folded = useMemo(() => foldIds(members), [members]);
  return folded !== target && <p className="mono">{folded}</p>;
}

function Action({ name, action, isUndo }: { name: string; action: PlannedActionJson; isUndo?: boolean }) {
  const { on, when, retry, call, callByMember } = action;
  const own = Object.entries(callByMember);
  return (
    <div className="plan-action" data-undo={isUndo}>
      <b>{name}</b>
      <span className="dimmed">
        {on && ` on ${plainLine(on)}`}
        {retry && ` · retried ${retry}`}
        {when && (
          <>
            {" · when "}
            <code>{exactText(when)}</code>
          </>
        )}
      </span>
      <pre>{exactText(call)}</pre>
      {own.length > 0 && (
        <details>
          <summary>As it is for {own.length < 20 ? "each member" : "the first 20 members"}</summary>
          <pre>{exactText(own.map(([member, text]) => `${member}: ${text}`).join("\n"))}</pre>
        </details>
      )}
    </div>
  );
}
