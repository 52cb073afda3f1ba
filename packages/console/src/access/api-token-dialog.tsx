import { NativeSelect, TagsInput, TextInput } from "@mantine/core";
import { parseDuration, type Role } from "@muster/protocol";
import { useState } from "react";
import { call } from "../api/http.ts";
import { ActionForm, DialogButton } from "../components/action-dialog.tsx";
import { toDuration } from "../run/draft.ts";
import { ShownOnce } from "./shown-once.tsx";

export function ApiTokenButton() {
  return (
    <DialogButton label="New API token" title="A new API token" width="lg" variant="filled">
      {(close) => <ApiTokenForm close={close} />}
    </DialogButton>
  );
}

const forRunbooks = "runbooks";

const roles = [
  { value: "ROLE_VIEWER", label: "viewer: reads members and jobs" },
  { value: forRunbooks, label: "runbooks: only starts some" },
  { value: "ROLE_OPERATOR", label: "operator: also runs jobs" },
  { value: "ROLE_ADMIN", label: "admin: also changes the mesh" },
];

function ApiTokenForm({ close }: { close: () => void }) {
  const [{ name, role, ttl, target }, setTexts] = useState({ name: "", role: "ROLE_VIEWER", ttl: "90d", target: "" });
  const [lists, setLists] = useState({ functions: [] as string[], env: [] as string[], users: [] as string[] });
  const [runbooks, setRunbooks] = useState<string[]>([]);
  const [secret, setSecret] = useState("");
  const onText = (field: string) => (event: { target: { value: string } }) =>
    setTexts((texts) => ({ ...texts, [field]: event.target.value }));
  const onList = (field: string) => (list: string[]) => setLists({ ...lists, [field]: list });

  async function create(): Promise<void> {
    const request = { name: name.trim(), role: role as Role, scope: { target: target.trim(), ...lists } };
    const lifetime = ttl.trim() ? toDuration(parseDuration(ttl.trim())) : undefined;
    const answer =
      role === forRunbooks
        ? call("CreateRunbookToken", { name: request.name, runbooks, ttl: lifetime })
        : call("CreateApiToken", { ...request, ttl: lifetime });
    setSecret((await answer).secret);
  }
  if (secret) {
    return (
      <ShownOnce label="The token" text={secret} close={close}>
        A program sends it as a bearer token, and the command reads it from MUSTER_TOKEN.
      </ShownOnce>
    );
  }
  return (
    <ActionForm verb="Make the token" isReady={name.trim() !== ""} act={create} close={close} staysOpen>
      <div className="fields">
        <TextInput label="Name" data-autofocus autoComplete="off" value={name} onChange={onText("name")} />
        <NativeSelect label="Role" data={roles} value={role} onChange={onText("role")} />
        <TextInput label="Works for" placeholder="Until it is revoked" value={ttl} onChange={onText("ttl")} />
        {role !== forRunbooks && (
          <TextInput
            label="Only these members"
            placeholder="All. Try I@role:web"
            value={target}
            onChange={onText("target")}
          />
        )}
      </div>
      {role === forRunbooks ? (
        <TagsInput label="Its runbooks" placeholder="Try deploy-*" value={runbooks} onChange={setRunbooks} />
      ) : (
        <TagsInput
          label="Only these functions"
          placeholder="All. Try deploy.*"
          value={lists.functions}
          onChange={onList("functions")}
        />
      )}
      {role !== forRunbooks && lists.functions.length + lists.env.length + lists.users.length > 0 && (
        <div className="fields">
          <TagsInput label="Variables that it may set" placeholder="None" value={lists.env} onChange={onList("env")} />
          <TagsInput
            label="Users that it may run as"
            placeholder="None"
            value={lists.users}
            onChange={onList("users")}
          />
        </div>
      )}
    </ActionForm>
  );
}
