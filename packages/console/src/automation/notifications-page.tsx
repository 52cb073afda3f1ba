import { Button, Checkbox, Group, NativeSelect, Stack, Text, TextInput } from "@mantine/core";
import { type NotificationJson, type NotificationTopic, notificationTopics } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { BellRing } from "lucide-react";
import { useState } from "react";
import { ShownOnce } from "../access/shown-once.tsx";
import { call } from "../api/http.ts";
import { useIdentity } from "../api/identity.ts";
import { useEveryPage } from "../api/queries.ts";
import { ActionForm, DialogButton, useAction } from "../components/action-dialog.tsx";
import { Page, Panel } from "../components/page.tsx";
import { Empty, Loaded, Problem } from "../components/states.tsx";
import { Status } from "../components/status.tsx";
import { Table } from "../components/table.tsx";
import { counted, Time } from "../components/text.tsx";

const topicTexts: Readonly<Record<NotificationTopic, string>> = {
  failed: "An execution or a schedule has failed",
  recovered: "It works again",
  approval: "Somebody asks for approval",
  missed: "A schedule has missed a slot",
  offline: "Machines have gone offline",
};

export function NotificationsPage() {
  const { mayAdminister } = useIdentity();
  const query = useEveryPage("ListNotifications", {}, ({ notifications }) => notifications, { everyMs: 2000 });
  const add = (
    <DialogButton label="New notification" title="A new notification" width="lg" variant="filled">
      {(close) => <NotificationForm close={close} />}
    </DialogButton>
  );
  return (
    <Page
      title="Notifications"
      summary="Signed webhooks. A message is kept, and tried again, until its receiver takes it."
      actions={mayAdminister && add}
    >
      <Panel flush>
        <Loaded query={query}>
          {(notifications) =>
            notifications.length === 0 ? (
              <Empty
                icon={BellRing}
                title="Nobody is told of failures yet"
                text="An administrator adds a webhook, for Slack or for a program."
              />
            ) : (
              <Table label="Notifications" headings={["Name", "To", "Tells of", "State", "Last delivered", ""]}>
                {notifications.map((notification) => (
                  <Row key={notification.name} notification={notification} mayChange={mayAdminister} />
                ))}
              </Table>
            )
          }
        </Loaded>
      </Panel>
    </Page>
  );
}

function Row({ notification, mayChange }: { notification: NotificationJson; mayChange: boolean }) {
  const { name, origin, format, on, failures, error, waiting, dropped, deliveredAt } = notification;
  const test = useAction(() => call("TestNotification", { name }));
  const notes = [
    plainLine(error),
    waiting > 0 && `${counted(waiting, "message")} waiting`,
    dropped > 0 && `${dropped} dropped`,
  ];
  return (
    <tr>
      <th scope="row">{name}</th>
      <td className="narrow">
        {plainLine(origin)} {format === "slack" && <span className="label">Slack</span>}
      </td>
      <td>{on.join(", ")}</td>
      <td className="wraps">
        {failures > 0 ? (
          <Status status="failed" label="failing" />
        ) : (
          <Status status={deliveredAt ? "succeeded" : "queued"} label={deliveredAt ? "working" : "nothing sent yet"} />
        )}{" "}
        <span className="dimmed">{notes.filter(Boolean).join("; ")}</span>
        {failures === 0 && !deliveredAt && <Problem error={test.error} />}
      </td>
      <td>
        <Time value={deliveredAt} />
      </td>
      <td className="end">
        {mayChange && (
          <Group gap="xs" justify="flex-end" wrap="nowrap">
            <Button variant="default" size="xs" loading={test.isPending} onClick={() => test.mutate()}>
              Test
            </Button>
            <DialogButton label="Remove" size="xs" title={`Remove the notification ${name}?`}>
              {(close) => (
                <ActionForm verb="Remove it" isDangerous act={() => call("RemoveNotification", { name })} close={close}>
                  <Text size="sm">The messages that wait for it are dropped.</Text>
                </ActionForm>
              )}
            </DialogButton>
          </Group>
        )}
      </td>
    </tr>
  );
}

function NotificationForm({ close }: { close: () => void }) {
  const [{ name, url, format }, setTexts] = useState({ name: "", url: "", format: "json" });
  const [on, setOn] = useState<string[]>(["failed", "recovered"]);
  const [secret, setSecret] = useState("");
  const onText = (field: string) => (event: { target: { value: string } }) =>
    setTexts((texts) => ({ ...texts, [field]: event.target.value }));
  const add = async (): Promise<void> =>
    setSecret((await call("AddNotification", { name: name.trim(), url: url.trim(), on, format })).secret);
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
