import { Text } from "@mantine/core";
import type { TokenJson } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { call } from "../api/http.ts";
import { useEveryPage } from "../api/queries.ts";
import { ActionForm, DialogButton } from "../components/action-dialog.tsx";
import { Page, Panel } from "../components/page.tsx";
import { Loaded } from "../components/states.tsx";
import { Table } from "../components/table.tsx";
import { counted, Labels, scopeText, Time, wordOf } from "../components/text.tsx";
import { ApiTokenButton } from "./api-token-dialog.tsx";
import { JoinButton } from "./join-dialog.tsx";

export function TokensPage() {
  const query = useEveryPage("ListTokens", {}, ({ tokens }) => tokens);
  return (
    <Page
      title="Tokens"
      summary="API tokens are for people and programs. Join tokens are for machines."
      actions={
        <>
          <JoinButton />
          <ApiTokenButton />
        </>
      }
    >
      <Panel flush>
        <Loaded query={query}>
          {(tokens) => (
            <Table label="Tokens" headings={["Name", "Gives", "Limits", "Made", "Expires", ""]}>
              {tokens.map((token) => (
                <Row key={token.uid} token={token} />
              ))}
            </Table>
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}

function Row({ token }: { token: TokenJson }) {
  const { name, role, scope, idPattern, usesLeft, labels, createdAt, expiresAt } = token;
  const isJoin = token.kind === "TOKEN_KIND_JOIN";
  const limits = [
    scopeText(scope),
    idPattern && `ids like ${idPattern}`,
    usesLeft && `${counted(usesLeft, "use")} left`,
  ];
  return (
    <tr>
      <th scope="row">{name}</th>
      <td>
        {isJoin ? "membership" : wordOf(role)} <Labels pairs={labels} />
      </td>
      <td className="wraps dimmed">{plainLine(limits.filter(Boolean).join("; "))}</td>
      <td>
        <Time value={createdAt} />
      </td>
      <td>{expiresAt ? <Time value={expiresAt} /> : "never"}</td>
      <td className="end">
        <DialogButton label="Revoke" size="xs" title={`Revoke the token ${name}?`}>
          {(close) => (
            <ActionForm verb="Revoke" isDangerous act={() => call("RevokeToken", { name })} close={close}>
              <Text size="sm">
                {isJoin
                  ? "Machines that have joined with it stay."
                  : "It stops working within seconds, and so do its sessions."}
              </Text>
            </ActionForm>
          )}
        </DialogButton>
      </td>
    </tr>
  );
}
