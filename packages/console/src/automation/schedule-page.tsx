import { Anchor, Button, Text } from "@mantine/core";
import { type ScheduleJson, type SlotJson, wordOfEnum } from "@muster/protocol";
import { plainLine, plainText } from "@muster/text";
import { Hourglass, Pause, Play, Zap } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { call } from "../api/http.ts";
import { useIdentity } from "../api/identity.ts";
import { read, usePages, useRpc } from "../api/queries.ts";
import { ActionForm, DialogButton, useAction } from "../components/action-dialog.tsx";
import { Details, Page, Panel } from "../components/page.tsx";
import { Caution, Empty, Loaded, Problem } from "../components/states.tsx";
import { More, Table } from "../components/table.tsx";
import { durationText, Time } from "../components/text.tsx";
import { PauseStatus, SlotStatus, timingText } from "./slot-status.tsx";

const everyMs = 2000;

export function SchedulePage({ name }: { name: string }) {
  const query = useRpc("GetSchedule", { name, pageSize: 1 }, { everyMs });
  const schedule = query.data?.schedule;
  return (
    <Page
      title={plainLine(name)}
      back={{ href: "/schedules", label: "Schedules" }}
      badge={schedule?.paused && <PauseStatus schedule={schedule} />}
      summary={schedule && timingText(schedule)}
      actions={schedule?.callerMayChange && <Actions schedule={schedule} />}
    >
      <Loaded query={query}>
        {() =>
          schedule && (
            <>
              {schedule.orphaned && (
                <Caution>
                  The token or sign-in of {schedule.owner} has ended, so its slots are skipped until an administrator
                  adopts it.
                </Caution>
              )}
              <div className="split wide-side side-first">
                <Ledger name={name} />
                <Rules schedule={schedule} />
              </div>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

function Actions({ schedule: { name, paused, orphaned, meshOwned } }: { schedule: ScheduleJson }) {
  const { mayAdminister } = useIdentity();
  const [, navigate] = useLocation();
  const steer = useAction(() => call(paused ? "ResumeSchedule" : "PauseSchedule", { name }));
  const remove = (): Promise<void> => call("RemoveSchedule", { name }).then(() => navigate("/schedules"));
  const confirmed = (verb: string, text: string, act: () => Promise<unknown>, icon?: ReactNode) => (
    <DialogButton label={verb} title={`${verb} the schedule ${name}?`} leftSection={icon}>
      {(close) => (
        <ActionForm verb={`${verb} it`} isDangerous={verb === "Remove"} act={act} close={close}>
          <Text size="sm">{text}</Text>
        </ActionForm>
      )}
    </DialogButton>
  );
  return (
    <>
      <Problem error={steer.error} />
      {mayAdminister &&
        !meshOwned &&
        confirmed("Adopt", "It then belongs to the mesh, and keeps its maker's scope.", () =>
          call("AdoptSchedule", { name }),
        )}
      {!orphaned &&
        confirmed(
          "Trigger",
          "This adds a slot that is due now.",
          () => call("TriggerSchedule", { name }),
          <Zap size={15} />,
        )}
      {!orphaned && (
        <Button
          variant="default"
          loading={steer.isPending}
          onClick={() => steer.mutate()}
          leftSection={paused ? <Play size={15} /> : <Pause size={15} />}
        >
          {paused ? "Resume" : "Pause"}
        </Button>
      )}
      {confirmed("Remove", "Its ledger goes with it. What it has started goes on.", remove)}
    </>
  );
}

function Rules({ schedule }: { schedule: ScheduleJson }) {
  const { mayReadRunbooks } = useIdentity();
  const { action, next, overlap, catchUp, jitter, failOnChange, owner, meshOwned, queued, paused, runbook } = schedule;
  return (
    <Panel title="The rules">
      <Details
        items={{
          Starts: <pre>{plainText(action)}</pre>,
          Runbook: runbook && mayReadRunbooks && (
            <Anchor component={Link} href={`/runbooks/${runbook}`} inherit>
              {runbook}
            </Anchor>
          ),
          Next: !paused && (
            <span className="stack tight">
              {next.length === 0 ? "never" : next.map((time) => <Time key={time} value={time} />)}
            </span>
          ),
          Overlap: wordOfEnum("OVERLAP", overlap),
          Queued: queued > 0 && queued,
          "Catch-up": durationText(catchUp),
          Jitter: durationText(jitter),
          "A change": failOnChange && "counts as a failure",
          Owner: meshOwned ? `the mesh, through ${owner}` : owner,
        }}
      />
    </Panel>
  );
}

function Ledger({ name }: { name: string }) {
  const pages = usePages(
    ["GetSchedule", { name }],
    async (pageToken, signal) => {
      const { slots, nextPageToken } = await read("GetSchedule", { name, pageToken }, signal);
      return { items: slots, next: nextPageToken };
    },
    () => everyMs,
  );
  return (
    <Panel flush title="Ledger">
      <Loaded query={pages}>
        {(slots) =>
          slots.length === 0 ? (
            <Empty
              icon={Hourglass}
              title="No slot has come yet"
              text="Each gets one entry: started, skipped or missed."
            />
          ) : (
            <Table label="Ledger" headings={["Slot", "Outcome", "Started"]}>
              {slots.map((slot) => (
                <Entry key={slot.at} slot={slot} />
              ))}
            </Table>
          )
        }
      </Loaded>
      <More pages={pages} />
    </Panel>
  );
}

function Entry({ slot }: { slot: SlotJson }) {
  const { at, jobId, executionId, error, triggeredBy } = slot;
  return (
    <tr>
      <th scope="row">
        <Time value={at} />
      </th>
      <td>
        <SlotStatus slot={slot} />
      </td>
      <td className="wraps">
        {(jobId || executionId) && (
          <Anchor
            component={Link}
            href={jobId ? `/jobs/${jobId}` : `/executions/${executionId}`}
            inherit
            className="mono"
          >
            {jobId || executionId}
          </Anchor>
        )}
        <span className="dimmed">
          {plainLine(error)}
          {triggeredBy && ` triggered by ${triggeredBy}`}
        </span>
      </td>
    </tr>
  );
}
