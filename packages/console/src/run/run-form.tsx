import { Button, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { type FunctionInfoJson, invalid } from "@muster/protocol";
import { Play } from "lucide-react";
import { useState } from "react";
import { useIdentity } from "../api/identity.ts";
import { useRpc } from "../api/queries.ts";
import { useLive } from "../api/streams.ts";
import { Dialog } from "../components/action-dialog.tsx";
import { Copyable } from "../components/copyable.tsx";
import { Panel } from "../components/page.tsx";
import { sentenceOf } from "../components/states.tsx";
import { TargetInput, TargetWarnings } from "../components/target-input.tsx";
import { counted, formatCount } from "../components/text.tsx";
import { useParam, useTypedParam } from "../components/url-state.ts";
import { CallFields } from "./call-fields.tsx";
import { commandLineOf } from "./command-line.ts";
import { Confirmation } from "./confirmation.tsx";
import { type Draft, toSpec } from "./draft.ts";
import { MemberChips } from "./member-chips.tsx";
import { OptionFields, RolloutFields } from "./option-fields.tsx";
import { usePublishOnce } from "./publish-once.ts";

const shownMembers = 40;

export function RunForm({ initial }: { initial: Draft }) {
  const { mayCall } = useIdentity();
  const target = useTypedParam("target");
  const [chosen, choose] = useParam("function");
  const [draft, setDraft] = useState(initial);
  const [isConfirming, confirmation] = useDisclosure();
  const publishOnce = usePublishOnce();
  const name = chosen || (mayCall("cmd.run") ? "cmd.run" : "none");
  const described = useRpc("GetFunction", { name }, { enabled: name !== "none" });
  const hasTarget = target.settled.trim() !== "";
  const request = { target: target.settled, pageSize: shownMembers };
  const matches = useRpc("ListMembers", request, { enabled: hasTarget, keepsLast: hasTarget });
  useLive("WatchMemberChanges", "ListMembers");

  const job = prepare(target.typed.trim(), described.data?.function, draft);
  const change = (changes: Partial<Draft>): void => setDraft({ ...draft, ...changes });
  return (
    <form
      className="split wide-side"
      onSubmit={(event) => {
        event.preventDefault();
        if (job.spec) confirmation.open();
      }}
    >
      <div className="stack">
        <Panel title="Where">
          <TargetInput
            value={target.typed}
            onChange={target.type}
            error={matches.error}
            placeholder="web-* and I@env:prod"
          />
          {matches.data && <TargetWarnings {...matches.data} />}
          <Text size="sm" c="dimmed" role="status">
            {matches.data
              ? `It matches ${counted(matches.data.total, "member")}, ${formatCount(matches.data.online)} online.`
              : "Type a target to see who matches. * is every member."}
          </Text>
          {matches.data && <MemberChips members={matches.data.members} total={matches.data.total} />}
        </Panel>
        <CallFields
          name={name}
          described={described}
          onChoose={(next) => {
            choose(next);
            change({ values: {}, others: "" });
          }}
          draft={draft}
          onChange={change}
        />
        <RolloutFields draft={draft} onChange={change} />
        <OptionFields draft={draft} onChange={change} />
      </div>
      <Panel title="The same from a terminal" className="sticky">
        {job.spec ? (
          <Copyable label="Command line" text={job.commandLine} />
        ) : (
          <Text size="sm" c="dimmed" role="status">
            {sentenceOf(job.problem)}
          </Text>
        )}
        <Button type="submit" disabled={!job.spec} leftSection={<Play size={15} />}>
          Review and run
        </Button>
      </Panel>
      <Dialog opened={isConfirming} onClose={confirmation.close} title="Confirm the job" size="lg">
        {job.spec && <Confirmation {...job} publishOnce={publishOnce} close={confirmation.close} />}
      </Dialog>
    </form>
  );
}

function prepare(target: string, signature: FunctionInfoJson | undefined, draft: Draft) {
  try {
    if (target === "") throw invalid("give a target");
    if (signature === undefined) throw invalid("choose a function");
    return { spec: toSpec(target, signature, draft), commandLine: commandLineOf(target, signature, draft) };
  } catch (problem) {
    return { problem };
  }
}
