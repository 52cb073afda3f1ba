import { Group, Loader, Stack, Text } from "@mantine/core";
import type { TokenJson } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { Link } from "wouter";
import { useEveryPage, useRpc } from "../api/queries.ts";
import { Status } from "../components/status.tsx";

const everyMs = 1000;
const maxShown = 20;

/** The machines that have joined with a token, as they arrive. Only the audit log says which token a member used. */
export function JoinedMachines({ token }: { token: TokenJson }) {
  const request = { who: token.name, action: "Join", since: token.createdAt };
  const { entries = [] } = useRpc("ReadAudit", request, { everyMs }).data ?? {};
  const ids = [...new Set(entries.filter(({ refusal }) => !refusal).flatMap(({ members }) => members))].slice(
    0,
    maxShown,
  );
  const target = `L@${ids.join()}`;
  const { data: members = [] } = useEveryPage("ListMembers", { target, facts: ["os"] }, (page) => page.members, {
    enabled: ids.length > 0,
    everyMs,
  });
  return (
    <Stack gap={6} role="status" aria-label="Machines that joined">
      {members.map(({ id, online, version }) => (
        <Group key={id} gap="xs">
          <Status status={online ? "succeeded" : "running"} label={online ? "online" : "joined"} />
          <Link href={`/members/${id}`} className="row-link">
            {id}
          </Link>
          <span className="dimmed">{plainLine(version)}</span>
        </Group>
      ))}
      {members.length === 0 && (
        <Group gap="xs">
          <Loader size={14} />
          <Text size="sm" c="dimmed">
            Waiting for the machine to join.
          </Text>
        </Group>
      )}
    </Stack>
  );
}
