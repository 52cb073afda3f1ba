import { Button, Checkbox, Text, TextInput } from "@mantine/core";
import type { MemberJson } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { Play, SearchX } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { call } from "../api/http.ts";
import { useIdentity } from "../api/identity.ts";
import { useRpc } from "../api/queries.ts";
import { useLive } from "../api/streams.ts";
import { ActionForm, DialogButton } from "../components/action-dialog.tsx";
import { Details, Page, Panel } from "../components/page.tsx";
import { Caution, Empty, Loaded } from "../components/states.tsx";
import { Labels, Time, valueText } from "../components/text.tsx";
import { hrefOf } from "../components/url-state.ts";
import { TerminalPanel } from "../tunnels/terminal-panel.tsx";
import { flatFacts } from "./fact-keys.ts";
import { EditLabelsButton } from "./label-dialogs.tsx";
import { MemberHistory } from "./member-history.tsx";
import { Presence } from "./presence.tsx";

export function MemberPage({ id }: { id: string }) {
  const { mayRun, mayCall, mayRemoveMembers } = useIdentity();
  const query = useRpc("ListMembers", { target: `L@${id}`, pageSize: 1 }, { everyMs: 30_000 });
  useLive("WatchMemberChanges", "ListMembers");
  // The id comes from the URL, and could be a target that matches others.
  const member = query.data?.members.find((found) => found.id === id);
  return (
    <Page
      title={plainLine(id)}
      back={{ href: "/fleet", label: "Fleet" }}
      badge={member && <Presence member={member} />}
      actions={
        member && (
          <>
            {mayRemoveMembers && (
              <DialogButton label="Remove" title={`Remove ${id} from the mesh?`}>
                {(close) => <Remove member={member} close={close} />}
              </DialogButton>
            )}
            {mayRun && (
              <Button component={Link} href={hrefOf("/run", { target: `L@${id}` })} leftSection={<Play size={15} />}>
                Run
              </Button>
            )}
          </>
        )
      }
    >
      {mayRun && mayCall("tunnel.shell") && <TerminalPanel member={id} isListed={member !== undefined} />}
      <Loaded query={query}>
        {() =>
          member ? (
            <About member={member} />
          ) : (
            <Empty
              icon={SearchX}
              title="No member has this id"
              text="It may have been removed, or lie outside your scope."
            />
          )
        }
      </Loaded>
      {query.data && <MemberHistory member={id} />}
    </Page>
  );
}

function About({ member }: { member: MemberJson }) {
  const { mayAdminister } = useIdentity();
  const { labels, annotations, context, failure, cloneAddress } = member;
  return (
    <>
      {cloneAddress && (
        <Caution>A second machine, at {cloneAddress}, keeps trying to connect with this certificate.</Caution>
      )}
      {failure && <Caution>The context could not be opened. {plainLine(failure.error)}</Caution>}
      <div className="halves">
        <div className="stack">
          <Panel title="Labels" actions={mayAdminister && <EditLabelsButton member={member} />}>
            {Object.keys(labels).length > 0 ? (
              <Labels pairs={labels} />
            ) : (
              <span className="dimmed">It has no labels.</span>
            )}
          </Panel>
          <Panel title="Details">
            <Details
              items={{
                Address: plainLine(context?.address ?? member.address),
                Gateway: context?.gateway,
                Via: context?.via,
                Release: plainLine(member.version),
                Joined: <Time value={member.joinedAt} />,
                "Online since": member.online && member.presenceChangedAt && <Time value={member.presenceChangedAt} />,
                "Last seen": member.lastSeenAt && <Time value={member.lastSeenAt} />,
                "Waits for": member.removing && member.finalizers.join(", "),
                Annotations: Object.keys(annotations).length > 0 && <Labels pairs={annotations} />,
              }}
            />
          </Panel>
        </div>
        <Facts facts={member.facts ?? {}} />
      </div>
    </>
  );
}

/** A member can report tens of thousands. The filter finds any of them. */
const maxFacts = 500;

function Facts({ facts }: { facts: NonNullable<MemberJson["facts"]> }) {
  const [filter, setFilter] = useState("");
  const shown = flatFacts(facts)
    .map(([key, value]) => [plainLine(key), valueText(value) || "(empty)"])
    .sort()
    .filter((pair) => pair.join(" ").toLowerCase().includes(filter.toLowerCase()))
    .slice(0, maxFacts);
  return (
    <Panel
      flush
      title="Facts"
      actions={
        <TextInput
          size="xs"
          aria-label="Filter the facts"
          placeholder="Filter"
          value={filter}
          onChange={(event) => setFilter(event.target.value)}
        />
      }
    >
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <section className="panel-body facts mono" aria-label="Facts" tabIndex={0}>
        {shown.length > 0 ? (
          <Details items={Object.fromEntries(shown)} />
        ) : (
          <span className="dimmed">No facts to show.</span>
        )}
      </section>
    </Panel>
  );
}

function Remove({ member: { uid, finalizers }, close }: { member: MemberJson; close: () => void }) {
  const [, navigate] = useLocation();
  const [force, setForce] = useState(false);
  async function remove(): Promise<void> {
    const { removingIds } = await call("RemoveMembers", { uids: [uid], force });
    if (removingIds.length === 0) navigate("/fleet");
  }
  return (
    <ActionForm verb="Remove" isDangerous act={remove} close={close}>
      <Text size="sm">Its certificate stops working at once. To come back, the machine needs a new join token.</Text>
      {finalizers.length > 0 && (
        <Checkbox
          label={`Do not wait for ${finalizers.join(", ")}`}
          checked={force}
          onChange={(event) => setForce(event.target.checked)}
        />
      )}
    </ActionForm>
  );
}
