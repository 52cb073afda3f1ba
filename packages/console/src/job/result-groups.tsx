import { Anchor, Group, Pagination } from "@mantine/core";
import { type ResultGroupJson, resultStatuses, toRunStatus } from "@muster/protocol";
import { plainLine } from "@muster/text";
import { Hourglass } from "lucide-react";
import { memo, useState } from "react";
import { Link } from "wouter";
import { useRpc } from "../api/queries.ts";
import { Panel } from "../components/page.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { Status } from "../components/status.tsx";
import { counted, wordOf } from "../components/text.tsx";
import { Diff } from "./diff.tsx";

const pageSize = 10;

/** A page of a job's results, folded by the mesh. `only` is a status. */
export function useFoldedResults(jobId: string, only: string, enabled: boolean) {
  const [chosen, choose] = useState({ only, page: 1 });
  const page = chosen.only === only ? chosen.page : 1;
  const statuses = resultStatuses.filter((status) => status === only).map(toRunStatus);
  const request = { jobId, statuses, skip: (page - 1) * pageSize, pageSize };
  const query = useRpc("FoldResults", request, { keepsLast: true, enabled });
  return { jobId, query, page, setPage: (next: number) => choose({ only, page: next }) };
}

export function ResultGroups({ jobId, query, page, setPage }: ReturnType<typeof useFoldedResults>) {
  return (
    <Loaded query={query}>
      {({ groups, commonest, total, partial }) => {
        if (commonest === undefined) {
          return (
            <Panel flush>
              <Empty
                icon={Hourglass}
                title={partial ? "Reading the output" : "No results to show yet"}
                text="Choose a member above to follow its output as it is written."
              />
            </Panel>
          );
        }
        // If no two members agree, none is the norm.
        const hasNorm = commonest.count > 1 && total > 1;
        const pages = Math.ceil((total - 1) / pageSize);
        return (
          <section className="stack" aria-label="Results">
            <Group justify="space-between" mih={26}>
              <h2 className="section-title">
                {total === 1 ? "One result" : `${counted(total, "different result")}, the odd ones first`}
                {partial && <span className="dimmed"> (still reading)</span>}
              </h2>
              {pages > 1 && <Pagination total={pages} value={page} onChange={setPage} />}
            </Group>
            {groups.map((group) => (
              <GroupCard key={group.key} jobId={jobId} group={group} prefersDiff={hasNorm} />
            ))}
            <GroupCard key={commonest.key} jobId={jobId} group={commonest} isNorm={hasNorm} />
          </section>
        );
      }}
    </Loaded>
  );
}

interface CardProps {
  readonly jobId: string;
  readonly group: ResultGroupJson;
  readonly prefersDiff?: boolean;
  readonly isNorm?: boolean;
}

const GroupCard = memo(function GroupCard({ jobId, group, prefersDiff, isNorm }: CardProps) {
  const { count, members, memberRanges, result, changed, stdout, stderr, value, shortened, difference } = group;
  const hasText = Boolean(stdout || stderr || value || shortened);
  const [choice, choose] = useState<boolean>();
  const hasDiff = difference.length > 0 && hasText;
  // A diff of two texts that share no line is harder to read than the text.
  const isAlike = difference.some((line) => line.startsWith(" "));
  const showsDiff = hasDiff && (choice ?? (prefersDiff && isAlike));
  const notes = [
    result?.exitCode && `exit ${result.exitCode}`,
    changed && "changed",
    result?.truncated && "output cut short",
  ];
  return (
    <article className="panel group" aria-label={memberRanges}>
      <div className="panel-head">
        <div className="group-title grow">
          <Status status={wordOf(result?.status ?? "")} />
          {notes
            .filter((note) => typeof note === "string")
            .map((note) => (
              <span key={note} className="label">
                {note}
              </span>
            ))}
          <h3 className="mono">{memberRanges}</h3>
          <span className="dimmed">
            {counted(count, "member")}
            {isNorm && ", the commonest"}
          </span>
        </div>
        <Group gap="lg">
          {hasDiff && (
            <Anchor component="button" type="button" size="sm" onClick={() => choose(!showsDiff)}>
              {showsDiff ? "Show the output" : "Show the difference"}
            </Anchor>
          )}
          <Anchor component={Link} href={`/jobs/${jobId}/members/${members[0]}`} size="sm">
            {shortened ? "Open all of it" : "Open"}
            <span className="unseen"> on {members[0]}</span>
          </Anchor>
        </Group>
      </div>
      {result?.error && <p className="group-error">{plainLine(result.error)}</p>}
      {showsDiff ? (
        <Diff lines={difference} />
      ) : (
        hasText && (
          <div className="group-text">
            {stdout && <pre>{stdout}</pre>}
            {stderr && <pre className="stderr">{stderr}</pre>}
            {value && <pre>{value}</pre>}
            {shortened && <pre className="dimmed">…</pre>}
          </div>
        )
      )}
    </article>
  );
});
