import { Text, TextInput } from "@mantine/core";
import { invalid, type JobSpecJson, type PublishResponseJson } from "@muster/protocol";
import { useQuery } from "@tanstack/react-query";
import { useId, useState } from "react";
import { useLocation } from "wouter";
import { call, type Init } from "../api/http.ts";
import { ActionForm } from "../components/action-dialog.tsx";
import { Copyable } from "../components/copyable.tsx";
import { Caution, Loaded } from "../components/states.tsx";
import { TargetWarnings } from "../components/target-input.tsx";
import { counted } from "../components/text.tsx";
import { MemberChips } from "./member-chips.tsx";
import type { PublishOnce } from "./publish-once.ts";

interface Props {
  readonly spec: Init<JobSpecJson>;
  readonly commandLine: string;
  readonly publishOnce: PublishOnce;
  readonly close: () => void;
}

/** From this many members on, the count has to be typed. */
const manyMembers = 50;

/** Shows the members that a dry run finds, and publishes the job only if they are still the same. */
export function Confirmation(props: Props) {
  const opening = useId();
  const plan = useQuery({
    queryKey: ["dry run", opening],
    queryFn: ({ signal }) => call("Publish", { spec: props.spec, dryRun: true }, signal),
    // What is being confirmed must not change under the reader's eyes.
    staleTime: "static",
    gcTime: 0,
  });
  return <Loaded query={plan}>{(first) => <Decision {...props} first={first} />}</Loaded>;
}

function Decision({ spec, commandLine, publishOnce, close, first }: Props & { first: PublishResponseJson }) {
  const [, navigate] = useLocation();
  const [plan, setPlan] = useState(first);
  const [typed, setTyped] = useState("");
  const { members } = plan;
  const away = members.filter(({ online }) => !online).length;
  const mustType = members.length >= manyMembers;

  async function publish(): Promise<void> {
    const now = await call("Publish", { spec, dryRun: true });
    if (idsOf(now) !== idsOf(plan)) {
      setPlan(now);
      throw invalid("the target now matches other members: look at them, and confirm again");
    }
    navigate(
      `/jobs/${await publishOnce(spec, async (requestId) => (await call("Publish", { spec, requestId })).jobId)}`,
    );
  }

  return (
    <ActionForm
      verb={`Run on ${counted(members.length, "member")}`}
      isReady={!mustType || typed.replace(/\D/g, "") === String(members.length)}
      act={publish}
      close={close}
    >
      <Copyable label="Command line" text={commandLine} />
      <Text size="sm">
        It will run on <b>{counted(members.length, "member")}</b>
        {spec.policy?.rollout ? ", in turns:" : members.length > 1 ? ", all at once:" : ":"}
      </Text>
      <MemberChips members={members.slice(0, 60)} total={members.length} />
      <TargetWarnings {...plan} />
      {away > 0 && !spec.policy?.waitOnline && (
        <Caution>
          {counted(away, "member")} {away === 1 ? "is" : "are"} away, and may end as unreachable.
        </Caution>
      )}
      {mustType && (
        <TextInput
          label="Type the number of members to confirm"
          inputMode="numeric"
          autoComplete="off"
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
        />
      )}
    </ActionForm>
  );
}

function idsOf({ members }: PublishResponseJson): string {
  return String(members.map(({ id }) => id).sort());
}
