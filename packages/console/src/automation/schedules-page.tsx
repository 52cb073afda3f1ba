import { plainLine } from "@muster/text";
import { CalendarClock, SearchX } from "lucide-react";
import { Link } from "wouter";
import { useIdentity } from "../api/identity.ts";
import { read, usePages } from "../api/queries.ts";
import { Page, Panel } from "../components/page.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { More, Table } from "../components/table.tsx";
import { Time } from "../components/text.tsx";
import { TextFilter, useFilters } from "../logs/filters.tsx";
import { NewScheduleButton } from "./schedule-dialog.tsx";
import { PauseStatus, SlotStatus, timingText } from "./slot-status.tsx";

export function SchedulesPage() {
  const { mayRun, mayCall } = useIdentity();
  const { prefix } = useFilters();
  const pages = usePages(
    ["ListSchedules", { prefix }],
    async (pageToken, signal) => {
      const { schedules, nextPageToken } = await read("ListSchedules", { prefix, pageToken, pageSize: 100 }, signal);
      return { items: schedules, next: nextPageToken };
    },
    () => 3000,
  );
  return (
    <Page
      title="Schedules"
      summary="Each starts a job or a runbook, and keeps a ledger of its slots."
      actions={mayRun && mayCall("cmd.run") && <NewScheduleButton />}
    >
      <div className="filters few">
        <TextFilter name="prefix" label="Name begins with" />
      </div>
      <Panel flush>
        <Loaded query={pages}>
          {(schedules) =>
            schedules.length > 0 ? (
              <Table label="Schedules" headings={["Schedule", "Starts", "When", "Next", "Last slot"]}>
                {schedules.map((schedule) => (
                  <tr key={schedule.name}>
                    <th scope="row">
                      <Link href={`/schedules/${schedule.name}`} className="row-link">
                        {schedule.name}
                      </Link>
                    </th>
                    <td className="wide mono" title={plainLine(schedule.action)}>
                      {plainLine(schedule.action)}
                    </td>
                    <td className="narrow" title={timingText(schedule)}>
                      {timingText(schedule)}
                    </td>
                    <td>{schedule.paused ? <PauseStatus schedule={schedule} /> : <Time value={schedule.next[0]} />}</td>
                    <td>{schedule.last && <SlotStatus slot={schedule.last} />}</td>
                  </tr>
                ))}
              </Table>
            ) : prefix ? (
              <Empty icon={SearchX} title="No schedule has such a name" />
            ) : (
              <Empty icon={CalendarClock} title="No schedules yet" text="Make one here, or with muster schedule add." />
            )
          }
        </Loaded>
        <More pages={pages} label="Show more" />
      </Panel>
    </Page>
  );
}
