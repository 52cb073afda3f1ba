import { Button, SegmentedControl, TagsInput } from "@mantine/core";
import { hasCode } from "@muster/protocol";
import { Play, SearchX, Server } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { JoinButton } from "../access/join-dialog.tsx";
import { useIdentity } from "../api/identity.ts";
import { useRpc } from "../api/queries.ts";
import { useLive } from "../api/streams.ts";
import { Page, Panel } from "../components/page.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { TargetInput, TargetWarnings } from "../components/target-input.tsx";
import { counted, formatCount } from "../components/text.tsx";
import { hrefOf, useParam, useTypedParam } from "../components/url-state.ts";
import { windowAround } from "../components/virtual-rows.ts";
import { FactCounts } from "./fact-counts.tsx";
import { useFactSuggestions } from "./fact-keys.ts";
import { GroupButton } from "./group-dialog.tsx";
import { LabelManyButton } from "./label-dialogs.tsx";
import { MemberTable } from "./member-table.tsx";

const usualFacts = ["os", "osrelease", "kernelrelease"];
/** Facts that drift, such as free memory, are in no log of changes. */
const driftMs = 30_000;

export function FleetPage() {
  const { mayRun, mayAdminister } = useIdentity();
  const search = useTypedParam("target");
  const [away, setAway] = useParam("away");
  const [chosenFacts, setFacts] = useParam("facts");
  const facts = chosenFacts ? chosenFacts.split(",").filter(Boolean) : usualFacts;
  const selection = { target: search.settled.trim(), offline: away !== "" };
  const suggestions = useFactSuggestions();
  useLive("WatchMemberChanges", "ListMembers", "CountMembers");

  const [first, setFirst] = useState(0);
  // With no facts named, the mesh would send them all.
  const request = { ...selection, ...windowAround(first, 40), facts: facts.length > 0 ? facts : usualFacts };
  const members = useRpc("ListMembers", request, { keepsLast: true, everyMs: driftMs });
  // While a half-typed target is refused, the last good list stays on screen.
  const [page, setPage] = useState(members.data);
  if (members.data && members.data !== page) setPage(members.data);
  const refusal = hasCode(members.error, "INVALID_ARGUMENT") ? members.error : undefined;
  const target = page?.request.target || "*";

  return (
    <Page
      title="Fleet"
      fills
      summary={
        <span role="status">
          {page ? `${counted(page.total, "member")}, ${formatCount(page.online)} online` : "\u00a0"}
        </span>
      }
      actions={
        <>
          {mayAdminister && target !== "*" && !selection.offline && (
            <GroupButton label="Save as a group" target={target} />
          )}
          {mayAdminister && !selection.offline && Boolean(page?.total) && (
            <LabelManyButton target={target} count={page?.total ?? 0} />
          )}
          {mayAdminister && <JoinButton />}
          {mayRun && !selection.offline && (
            <Button component={Link} href={hrefOf("/run", { target })} leftSection={<Play size={15} />}>
              Run
            </Button>
          )}
        </>
      }
    >
      <div className="toolbar">
        <TargetInput
          value={search.typed}
          onChange={search.type}
          error={refusal}
          placeholder="All members. Try web-* or I@role:db"
        />
        <SegmentedControl
          aria-label="Which members"
          value={away}
          onChange={setAway}
          data={[
            { value: "", label: "All" },
            { value: "1", label: "Away" },
          ]}
        />
        <TagsInput
          aria-label="Facts to show as columns"
          className="columns-input"
          placeholder="Add a column"
          {...suggestions}
          value={facts}
          onChange={(keys) => setFacts(keys.join() || ",")}
          maxTags={12}
        />
      </div>
      {page && (page.total > 0 || target !== "*") && !refusal && <TargetWarnings {...page} />}
      <div className="split fill">
        <Panel flush className="fill">
          <Loaded query={{ ...members, data: page, error: refusal && page ? null : members.error }}>
            {(shown) =>
              shown.total > 0 ? (
                <MemberTable
                  key={`${target} ${shown.request.offline}`}
                  members={shown.members}
                  skip={shown.request.skip ?? 0}
                  total={shown.total}
                  facts={facts}
                  onScroll={setFirst}
                />
              ) : (
                <NoMembers target={target} isAway={selection.offline} onTry={search.type} />
              )
            }
          </Loaded>
        </Panel>
        <FactCounts target={target} offline={selection.offline} onNarrow={search.type} />
      </div>
    </Page>
  );
}

function NoMembers({ target, isAway, onTry }: { target: string; isAway: boolean; onTry: (target: string) => void }) {
  if (isAway) return <Empty icon={Server} title="No member is away" />;
  if (target === "*") {
    return (
      <Empty icon={Server} title="No members yet" text="A machine is listed here as soon as its agent has joined." />
    );
  }
  return (
    <Empty icon={SearchX} title="No member matches this target">
      {/^[\w.-]+$/.test(target) && (
        <Button variant="default" onClick={() => onTry(`*${target}*`)}>
          Try *{target}*
        </Button>
      )}
    </Empty>
  );
}
