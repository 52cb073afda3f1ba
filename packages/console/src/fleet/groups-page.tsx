import { Group, Text } from "@mantine/core";
import { plainLine } from "@muster/text";
import { Layers } from "lucide-react";
import { Link } from "wouter";
import { call } from "../api/http.ts";
import { useIdentity } from "../api/identity.ts";
import { useEveryPage } from "../api/queries.ts";
import { ActionForm, DialogButton } from "../components/action-dialog.tsx";
import { Page, Panel } from "../components/page.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { Table } from "../components/table.tsx";
import { hrefOf } from "../components/url-state.ts";
import { GroupButton } from "./group-dialog.tsx";

export function GroupsPage() {
  const { mayAdminister } = useIdentity();
  const query = useEveryPage("ListGroups", {}, ({ groups }) => groups);
  return (
    <Page
      title="Groups"
      summary="A group is a target with a name. Other targets use it as N@name."
      actions={mayAdminister && <GroupButton label="New group" variant="filled" />}
    >
      <Panel flush>
        <Loaded query={query}>
          {(groups) =>
            groups.length === 0 ? (
              <Empty
                icon={Layers}
                title="No groups yet"
                text="An administrator can save any search of the fleet as a group."
              />
            ) : (
              <Table label="Groups" headings={["Name", "Target", ""]}>
                {groups.map(({ name, target }) => (
                  <tr key={name}>
                    <td>
                      <Link href={hrefOf("/fleet", { target: `N@${name}` })} className="row-link">
                        {name}
                      </Link>
                    </td>
                    <td className="mono wraps">{plainLine(target.slice(0, 1000))}</td>
                    <td>{mayAdminister && <Actions name={name} target={target} />}</td>
                  </tr>
                ))}
              </Table>
            )
          }
        </Loaded>
      </Panel>
    </Page>
  );
}

function Actions({ name, target }: { name: string; target: string }) {
  return (
    <Group gap={6} justify="flex-end" wrap="nowrap">
      <GroupButton label="Edit" size="xs" name={name} target={target} />
      <DialogButton label="Remove" size="xs" title={`Remove the group ${name}?`}>
        {(close) => (
          <ActionForm verb="Remove" isDangerous act={() => call("RemoveGroup", { name })} close={close}>
            <Text size="sm">Its members stay. A target that uses N@{name} will be refused.</Text>
          </ActionForm>
        )}
      </DialogButton>
    </Group>
  );
}
