import { Anchor } from "@mantine/core";
import type { GetHealthResponseJson } from "@muster/protocol";
import { Link } from "wouter";
import { useIdentity } from "./api/identity.ts";
import { useRpc } from "./api/queries.ts";
import { Details, Page, Panel } from "./components/page.tsx";
import { Caution, Loaded, sentenceOf } from "./components/states.tsx";
import { Status } from "./components/status.tsx";
import { counted, formatCount, Time } from "./components/text.tsx";

const everyMs = 2000;

const duties: Readonly<Record<string, string>> = {
  publisher: "Agents' streams, and this console",
  context: "Members, tokens and audit",
  "job-result": "Jobs, runs and results",
  file: "Files, modules and old output",
  automation: "Runbooks, schedules and notifications",
};

export function HealthPage() {
  const { address, token } = useIdentity();
  const health = useRpc("GetHealth", {}, { everyMs });
  const members = useRpc("ListMembers", { pageSize: 1 }, { everyMs }).data;
  const reactors = useRpc("ListReactors", {}, { everyMs, enabled: !token.scope }).data?.reactors ?? [];
  return (
    <Page title="Health" summary="As the publisher that serves this page sees it.">
      <Loaded query={health}>
        {(now) => (
          <>
            {health.failureReason && (
              <Caution>This is the last report that came. {sentenceOf(health.failureReason)}</Caution>
            )}
            <div className="cards">
              {Object.keys(duties)
                .filter((name) => name !== "automation" || now.parts.automation)
                .map((name) => (
                  <Service key={name} name={name} parts={now.parts} isCurrent={!health.failureReason} />
                ))}
            </div>
            <div className="halves">
              <Panel title="Mesh">
                <Details
                  items={{
                    Address: <span className="mono">{address}</span>,
                    Release: now.version,
                    "Certificate expires": <Time value={now.certificateExpiresAt} />,
                    "CA expires": <Time value={now.caExpiresAt} />,
                  }}
                />
              </Panel>
              <Panel title="Members and reactors">
                <Details
                  items={{
                    Online: members && `${formatCount(members.online)} of ${counted(members.total, "member")}`,
                    Away: members && (
                      <Anchor component={Link} href="/fleet?away=1" inherit>
                        {counted(members.total - members.online, "member")}
                      </Anchor>
                    ),
                    ...Object.fromEntries(
                      reactors.map(({ name, active }) => [
                        `Reactor ${name}`,
                        <Status
                          key={name}
                          status={active ? "succeeded" : "cancelled"}
                          label={active ? "running" : "stopped"}
                        />,
                      ]),
                    ),
                  }}
                />
              </Panel>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Service({
  name,
  parts,
  isCurrent,
}: {
  name: string;
  parts: GetHealthResponseJson["parts"];
  isCurrent: boolean;
}) {
  // The publisher's own parts are those at the top level that are no service.
  const isOwn = (part: string): boolean =>
    name === "publisher" ? !part.includes("/") && !duties[part] : new RegExp(`^${name}/[^/]+$`).test(part);
  const needs = Object.keys(parts).filter(isOwn).sort();
  const overall = parts[name] ?? (needs.every((part) => parts[part] === "SERVING") ? "SERVING" : "NOT_SERVING");
  const show = (status: string | undefined) => <Serving status={isCurrent ? status : undefined} />;
  return (
    <Panel title={name} actions={show(overall)}>
      <span className="dimmed">{duties[name]}</span>
      <Details items={Object.fromEntries(needs.map((part) => [part.replace(/.*\//, ""), show(parts[part])]))} />
    </Panel>
  );
}

function Serving({ status }: { status: string | undefined }) {
  if (status === "SERVING") return <Status status="succeeded" label="serving" />;
  if (status === "NOT_SERVING") return <Status status="failed" label="not serving" />;
  return <Status status="lost" label={status ? "no answer" : "unknown"} />;
}
