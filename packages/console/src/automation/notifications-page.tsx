import { Button, Group, Text } from "@mantine/core";
import { hasCode, type NotificationJson } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { BellRing } from "lucide-react";
import { call } from "../api/http.ts";
import { useIdentity } from "../api/identity.ts";
import { useEveryPage } from "../api/queries.ts";
import { useRefresh } from "../api/streams.ts";
import { ActionForm, DialogButton, useAction } from "../components/action-dialog.tsx";
import { Page, Panel } from "../components/page.tsx";
import { Empty, Loaded, Problem } from "../components/states.tsx";
import { Status } from "../components/status.tsx";
import { Table } from "../components/table.tsx";
import { counted, Time } from "../components/text.tsx";
import { NewNotificationButton } from "./notification-dialog.tsx";

export function NotificationsPage() {
  const { mayAdminister } = useIdentity();
  const query = useEveryPage("ListNotifications", {}, ({ notifications }) => notifications, { everyMs: 2000 });
  return (
    <Page
      title="Notifications"
      summary="Signed webhooks. A message is kept, and tried again, until its receiver takes it."
      actions={mayAdminister && query.data && <NewNotificationButton taken={query.data.map(({ name }) => name)} />}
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
              <Table label="Notifications" headings={["Name", "State", "Tells of", "Last delivered", ""]}>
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
  const refresh = useRefresh(0, "ListNotifications");
  const test = useAction(() => call("TestNotification", { name }).finally(refresh));
  // The mesh records that, so the state shows it.
  const isReceiversFault = hasCode(test.error, "FAILED_PRECONDITION");
  const notes = [
    plainLine(error),
    test.isSuccess && failures === 0 && "the receiver took the test",
    waiting > 0 && `${counted(waiting, "message")} waiting`,
    dropped > 0 && `${dropped} dropped`,
  ];
  return (
    <tr>
      <th scope="row">
        {name} {format === "slack" && <span className="label">Slack</span>}
        <Text size="xs" c="dimmed">
          {plainLine(origin)}
        </Text>
      </th>
      <td className="wraps">
        {failures > 0 ? (
          <Status status="failed" label="failing" />
        ) : (
          <Status status={deliveredAt ? "succeeded" : "queued"} label={deliveredAt ? "working" : "nothing sent yet"} />
        )}
        <div className="dimmed" role="status">
          {notes.filter(Boolean).join("; ")}
        </div>
        {!isReceiversFault && <Problem error={test.error} />}
      </td>
      <td className="wraps">{on.join(", ")}</td>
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
