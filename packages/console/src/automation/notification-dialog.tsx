import { Checkbox, NativeSelect, Stack, TextInput } from "@mantine/core";
import { invalid, type NotificationTopic, notificationTopics } from "@muster/protocol";
import { useState } from "react";
import { ShownOnce } from "../access/shown-once.tsx";
import { call } from "../api/http.ts";
import { ActionForm, DialogButton } from "../components/action-dialog.tsx";

const topicTexts: Readonly<Record<NotificationTopic, string>> = {
  failed: "An execution or a schedule has failed",
  recovered: "It works again",
  approval: "Somebody asks for approval",
  missed: "A schedule has missed a slot",
  offline: "Machines have gone offline",
};

/** The mesh would replace a notification that has one of the names that are `taken`. */
export function NewNotificationButton({ taken }: { taken: readonly string[] }) {
  return (
    <DialogButton label="New notification" title="A new notification" width="lg" variant="filled">
      {(close) => <NotificationForm taken={taken} close={close} />}
    </DialogButton>
  );
}

function NotificationForm({ taken, close }: { taken: readonly string[]; close: () => void }) {
  const [{ name, url, format }, setTexts] = useState({ name: "", url: "", format: "json" });
  const [on, setOn] = useState<string[]>(["failed", "recovered"]);
  const [secret, setSecret] = useState("");
  const onText = (field: string) => (event: { target: { value: string } }) =>
    setTexts((texts) => ({ ...texts, [field]: event.target.value }));
  async function add(): Promise<void> {
    if (taken.includes(name.trim())) throw invalid(`there is already a notification named ${name.trim()}`);
    setSecret((await call("AddNotification", { name: name.trim(), url: url.trim(), on, format })).secret);
  }
  if (secret) {
    return (
      <ShownOnce label="The signing secret" text={secret} close={close} caution="Copy it now. No listing shows it.">
        With this secret, the receiver checks that a message comes from this mesh. Slack does not need it.
      </ShownOnce>
    );
  }
  const formats = [
    { value: "json", label: "JSON" },
    { value: "slack", label: "Slack" },
  ];
  return (
    <ActionForm
      verb="Add the notification"
      isReady={Boolean(name.trim() && url.trim() && on.length)}
      act={add}
      close={close}
      staysOpen
    >
      <div className="fields">
        <TextInput label="Name" data-autofocus autoComplete="off" value={name} onChange={onText("name")} />
        <NativeSelect label="Format" data={formats} value={format} onChange={onText("format")} />
      </div>
      <TextInput
        label="URL"
        type="url"
        autoComplete="off"
        placeholder="https://"
        value={url}
        onChange={onText("url")}
      />
      <Checkbox.Group label="Tell it when" value={on} onChange={setOn}>
        <Stack gap="xs" mt={6}>
          {notificationTopics.map((topic) => (
            <Checkbox key={topic} value={topic} label={topicTexts[topic]} />
          ))}
        </Stack>
      </Checkbox.Group>
    </ActionForm>
  );
}
