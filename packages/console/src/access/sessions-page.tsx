import { Text } from "@mantine/core";
import type { SessionJson } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { call } from "../api/http.ts";
import { useIdentity } from "../api/identity.ts";
import { useEveryPage } from "../api/queries.ts";
import { ActionForm, DialogButton } from "../components/action-dialog.tsx";
import { Page, Panel } from "../components/page.tsx";
import { Loaded } from "../components/states.tsx";
import { Table } from "../components/table.tsx";
import { scopeText, Time, wordOf } from "../components/text.tsx";

const methods: Readonly<Record<string, string>> = {
  token: "a token",
  link: "a link",
  sso: "single sign-on",
  device: "muster login",
};

export function SessionsPage() {
  const { mayAdminister, session: own } = useIdentity();
  const query = useEveryPage("ListSessions", {}, ({ sessions }) => sessions);
  return (
    <Page title="Sessions" summary={mayAdminister ? "Everyone who is signed in." : "Wherever you are signed in."}>
      <Panel flush>
        <Loaded query={query}>
          {(sessions) => (
            <Table label="Sessions" headings={["Who", "Role", "Signed in with", "From", "Since", "Expires", ""]}>
              {sessions
                .toSorted((a, b) => Date.parse(b.createdAt ?? "") - Date.parse(a.createdAt ?? ""))
                .map((session) => (
                  <Row key={session.id} session={session} isOwn={session.id === own?.id} />
                ))}
            </Table>
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}

function Row({
  session: { id, name, role, scope, method, address, createdAt, expiresAt },
  isOwn,
}: {
  session: SessionJson;
  isOwn: boolean;
}) {
  return (
    <tr>
      <th scope="row">
        {name} {isOwn && <span className="label">this browser</span>}
      </th>
      <td className="wraps">
        {wordOf(role)} <span className="dimmed">{plainLine(scopeText(scope))}</span>
      </td>
      <td>{methods[wordOf(method)]}</td>
      <td>{address.replace(/:\d+$/, "")}</td>
      <td>
        <Time value={createdAt} />
      </td>
      <td>
        <Time value={expiresAt} />
      </td>
      <td className="end">
        <DialogButton label="Revoke" size="xs" title={`End this session of ${name}?`}>
          {(close) => (
            <ActionForm verb="Revoke" isDangerous act={() => call("RevokeSession", { id })} close={close}>
              <Text size="sm">
                {isOwn ? "You will be signed out." : "It stops working within seconds. Its jobs go on."}
              </Text>
            </ActionForm>
          )}
        </DialogButton>
      </td>
    </tr>
  );
}
