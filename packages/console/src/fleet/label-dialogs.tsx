import { TagsInput, Text } from "@mantine/core";
import type { MemberJson } from "@muster/protocol";
import { useState } from "react";
import { call } from "../api/http.ts";
import { ActionForm, DialogButton } from "../components/action-dialog.tsx";
import { type Pairs, toRecord } from "../components/pairs.ts";
import { PairsInput } from "../components/pairs-input.tsx";
import { counted } from "../components/text.tsx";

export function EditLabelsButton({ member }: { member: MemberJson }) {
  return (
    <DialogButton label="Edit" title={`Labels of ${member.id}`} size="xs" aria-label="Edit the labels">
      {(close) => <EditLabels member={member} close={close} />}
    </DialogButton>
  );
}

/** It sends only what was changed here, so it keeps what someone else has changed meanwhile. */
function EditLabels({ member, close }: { member: MemberJson; close: () => void }) {
  const [before] = useState(member.labels);
  const [pairs, setPairs] = useState<Pairs>(Object.entries(before).sort());
  async function save(): Promise<void> {
    const after = toRecord("label", pairs);
    const set = Object.fromEntries(Object.entries(after).filter(([key, value]) => before[key] !== value));
    const remove = Object.keys(before).filter((key) => !Object.hasOwn(after, key));
    if (Object.keys(set).length + remove.length > 0)
      await call("LabelMembers", { target: `L@${member.id}`, set, remove });
  }
  return (
    <ActionForm verb="Save" act={save} close={close}>
      <PairsInput noun="label" pairs={pairs} onChange={setPairs} />
    </ActionForm>
  );
}

export function LabelManyButton({ target, count }: { target: string; count: number }) {
  return (
    <DialogButton label="Label" title={`Label ${counted(count, "member")}`}>
      {(close) => <LabelMany target={target} count={count} close={close} />}
    </DialogButton>
  );
}

function LabelMany({ target, count, close }: { target: string; count: number; close: () => void }) {
  const [pairs, setPairs] = useState<Pairs>([["", ""]]);
  const [remove, setRemove] = useState<string[]>([]);
  const act = async () => call("LabelMembers", { target, set: toRecord("label", pairs), remove });
  const isReady = remove.length > 0 || pairs.some(([key]) => key !== "");
  return (
    <ActionForm verb={`Label ${counted(count, "member")}`} isReady={isReady} act={act} close={close}>
      <Text size="sm">
        This changes every member that <code>{target}</code> matches.
      </Text>
      <PairsInput noun="label" label="Set" pairs={pairs} onChange={setPairs} />
      <TagsInput label="Remove" placeholder="Names of labels" value={remove} onChange={setRemove} />
    </ActionForm>
  );
}
