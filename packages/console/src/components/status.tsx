import type { JobJson, OutcomeWord, RunCountsJson } from "@muster/protocol";
import type { CellWord } from "@muster/text";
import { formatCount } from "./text.tsx";

/** Paths in a square of 12, so that no status is told by its colour alone. */
const marks = {
  check: "M3 6.3 5.2 8.5 9 3.8",
  cross: "M3.7 3.7 8.3 8.3M8.3 3.7 3.7 8.3",
  clock: "M6 2.8V6.2L8.4 7.8",
  square: "M4.3 4.3h3.4v3.4H4.3z",
  slash: "M3.6 8.4 8.4 3.6",
  dash: "M3.4 6h5.2",
  question: "M4.3 4.4a1.7 1.7 0 1 1 1.7 2.1M6 9v.1",
  play: "M4.6 3.8v4.4L8.4 6z",
  arrow: "M3.3 6h5M6.5 3.9 8.6 6 6.5 8.1",
  pause: "M4.6 3.8v4.4M7.4 3.8v4.4",
  dot: "M6 6v.1",
  back: "M8.7 6h-5M5.5 3.9 3.4 6l2.1 2.1",
  plus: "M3.4 6h5.2M6 3.4v5.2",
};

const colours = {
  green: "#1f9254",
  red: "#d92d20",
  orange: "#c4590b",
  amber: "#a1760a",
  violet: "#9333ea",
  blue: "#2570eb",
  grey: "#6b7385",
  pale: "#8a92a3",
};

interface Look {
  readonly colour: string;
  readonly mark: string;
}

export type Marked = CellWord | OutcomeWord | "awaiting";

export const looks: Readonly<Record<Marked, Look>> = {
  queued: { colour: colours.pale, mark: marks.dot },
  held: { colour: colours.pale, mark: marks.pause },
  sent: { colour: colours.blue, mark: marks.arrow },
  running: { colour: colours.blue, mark: marks.play },
  succeeded: { colour: colours.green, mark: marks.check },
  failed: { colour: colours.red, mark: marks.cross },
  timed_out: { colour: colours.orange, mark: marks.clock },
  cancelled: { colour: colours.grey, mark: marks.square },
  unreachable: { colour: colours.amber, mark: marks.slash },
  skipped: { colour: colours.grey, mark: marks.dash },
  lost: { colour: colours.violet, mark: marks.question },
  ok: { colour: colours.green, mark: marks.check },
  changed: { colour: colours.amber, mark: marks.plus },
  ignored: { colour: colours.violet, mark: marks.cross },
  rescued: { colour: colours.violet, mark: marks.arrow },
  retrying: { colour: colours.blue, mark: marks.clock },
  undoing: { colour: colours.blue, mark: marks.back },
  undone: { colour: colours.amber, mark: marks.back },
  undo_failed: { colour: colours.red, mark: marks.back },
  awaiting: { colour: colours.amber, mark: marks.pause },
};

export const labelOf = (status: string): string => status.replaceAll("_", " ");

/** A status from a later release looks like one that is not known. */
export const lookOf = (status: string): Look => looks[status as Marked] ?? looks.lost;

export function Mark({ status, size = 14 }: { status: string; size?: number }) {
  const { colour, mark } = lookOf(status);
  return (
    <svg className="mark" width={size} height={size} viewBox="0 0 12 12" aria-hidden="true">
      <rect width={12} height={12} rx={3} fill={colour} />
      <path d={mark} />
    </svg>
  );
}

export function Status({ status, label = labelOf(status) }: { status: string; label?: string }) {
  return (
    <span className="status">
      <Mark status={status} /> {label}
    </span>
  );
}

export function JobStatus({ job }: { job: JobJson }) {
  if (job.state === "JOB_STATE_RUNNING")
    return job.paused ? <Status status="held" label="paused" /> : <Status status="running" />;
  if (job.state === "JOB_STATE_SUCCEEDED") return <Status status="succeeded" />;
  return <Status status={job.stopReason === "STOP_REASON_CANCELLED" ? "cancelled" : "failed"} />;
}

/** A job's runs as one bar. */
export function CountsBar({ counts }: { counts: RunCountsJson | undefined }) {
  if (counts === undefined) return null;
  const { timedOut, waiting, succeeded, failed, lost, unreachable, cancelled, skipped, running } = counts;
  const all = {
    succeeded,
    failed,
    timed_out: timedOut,
    lost,
    unreachable,
    cancelled,
    skipped,
    running,
    queued: waiting,
  };
  return <PartsBar counts={all} />;
}

/** Counts, by status, as one bar. */
export function PartsBar({ counts }: { counts: Readonly<Record<string, number>> }) {
  const parts = Object.entries(counts).filter(([, count]) => count > 0);
  const text = parts
    .map(([status, count]) => `${count} ${status === "queued" ? "waiting" : labelOf(status)}`)
    .join(", ");
  return (
    <span className="counts-bar" role="img" aria-label={text} title={text}>
      {parts.map(([status, count]) => (
        <span key={status} style={{ flexGrow: count, background: lookOf(status).colour }} />
      ))}
    </span>
  );
}

/** The counts, each of which narrows the page to its status. */
export function Legend({
  words,
  statuses,
  chosen,
  onChoose,
}: {
  /** The statuses that there can be, in the order in which to show them. */
  words: readonly string[];
  statuses: readonly string[];
  chosen: string;
  onChoose: (status: string) => void;
}) {
  const counts = new Map<string, number>();
  for (const status of statuses) counts.set(status, (counts.get(status) ?? 0) + 1);
  return (
    <div className="legend">
      {words
        .filter((status) => counts.has(status) || status === chosen)
        .map((status) => (
          <button
            key={status}
            type="button"
            aria-pressed={status === chosen}
            onClick={() => onChoose(status === chosen ? "" : status)}
          >
            <Mark status={status} /> <b>{formatCount(counts.get(status) ?? 0)}</b> {labelOf(status)}
          </button>
        ))}
    </div>
  );
}
