import { History } from "lucide-react";
import { read, usePages } from "../api/queries.ts";
import { Panel } from "../components/page.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { Status } from "../components/status.tsx";
import { More, Table } from "../components/table.tsx";
import { durationText, Time, wordOf } from "../components/text.tsx";
import { JobLink } from "../job/job-name.tsx";

export function MemberHistory({ member }: { member: string }) {
  const request = { member, topLevel: true, pageSize: 20 };
  const pages = usePages(
    ["ListHistory", request],
    async (pageToken, signal) => {
      const { entries, nextPageToken } = await read("ListHistory", { ...request, pageToken }, signal);
      return { items: entries, next: nextPageToken };
    },
    () => 3000,
  );
  return (
    <Panel flush title="History">
      <Loaded query={pages}>
        {(entries) =>
          entries.length === 0 ? (
            <Empty
              icon={History}
              title="Nothing has run here"
              text="A job is listed for as long as the mesh keeps it."
            />
          ) : (
            <Table label="History" headings={["Job", "Result", "By", "Published", "Took"]}>
              {entries.map(
                ({ job, status, result, changed }) =>
                  job && (
                    <tr key={job.id}>
                      <td className="wide">
                        <JobLink job={job} href={`/jobs/${job.id}/members/${member}`} />
                      </td>
                      <td>
                        <Status status={wordOf(status)} />
                        <span className="dimmed">
                          {changed ? ", changed" : result?.exitCode ? `, exit ${result.exitCode}` : ""}
                        </span>
                      </td>
                      <td>{job.publisher}</td>
                      <td>
                        <Time value={job.createdAt} />
                      </td>
                      <td>{durationText(result?.duration)}</td>
                    </tr>
                  ),
              )}
            </Table>
          )
        }
      </Loaded>
      <More pages={pages} />
    </Panel>
  );
}
