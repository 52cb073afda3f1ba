import { type ButtonProps, Input, Text, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { invalid } from "@muster/protocol";
import { useState } from "react";
import { call } from "../api/http.ts";
import { useEveryPage, useRpc } from "../api/queries.ts";
import { ActionForm, DialogButton } from "../components/action-dialog.tsx";
import { TargetInput, TargetWarnings } from "../components/target-input.tsx";
import { counted } from "../components/text.tsx";

interface Group {
  /** Absent for a new group. */
  readonly name?: string;
  readonly target?: string;
}

export function GroupButton({ label, name, target, ...button }: Group & ButtonProps & { label: string }) {
  return (
    <DialogButton label={label} title={name ? `The group ${name}` : "A new group"} {...button}>
      {(close) => <GroupForm name={name} target={target} close={close} />}
    </DialogButton>
  );
}

function GroupForm({ close, ...group }: Group & { close: () => void }) {
  const [name, setName] = useState(group.name ?? "");
  const [target, setTarget] = useState(group.target ?? "");
  const [settled] = useDebouncedValue(target.trim(), 150);
  const matches = useRpc("ListMembers", { target: settled, pageSize: 1 }, { enabled: settled !== "" });
  const groups = useEveryPage("ListGroups", {}, (page) => page.groups);
  async function save(): Promise<void> {
    const isTaken = !group.name && groups.data?.some((other) => other.name === name.trim());
    if (isTaken) throw invalid(`there is already a group named ${name}`);
    await call("SetGroup", { name: name.trim(), target });
  }
  return (
    <ActionForm verb="Save" isReady={name !== "" && target.trim() !== ""} act={save} close={close}>
      {!group.name && (
        <TextInput
          label="Name"
          description="Targets use it as N@name."
          data-autofocus
          value={name}
          onChange={(event) => setName(event.target.value)}
        />
      )}
      <Input.Wrapper label="Target" labelElement="div">
        <TargetInput value={target} onChange={setTarget} error={matches.error} placeholder="web-* and I@env:prod" />
      </Input.Wrapper>
      {matches.data && <TargetWarnings {...matches.data} />}
      <Text size="sm" c="dimmed" role="status">
        {matches.data && `It matches ${counted(matches.data.total, "member")} now.`}
      </Text>
    </ActionForm>
  );
}
