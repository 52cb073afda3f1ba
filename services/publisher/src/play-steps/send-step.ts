import {
  MusterError,
  type OrderInit,
  playStepsFeature,
  type RunPlayStepResponseInit,
  type RunResultInit,
} from "@muster/protocol";
import type { Session } from "../session.ts";
import { StepReports } from "./step-reports.ts";

/** See RelayPlayStepRequest. */
export interface CheckedStep {
  readonly order: OrderInit | null;
  readonly journal: string;
  readonly repeated: boolean;
  readonly finished: string[];
}

const neverStarted: RunResultInit = {
  status: "RUN_STATUS_SKIPPED",
  reason: "RESULT_REASON_CANCELLED",
  error: "the step was cancelled, or could no longer be sent, before it started",
};

export const forgotten: RunResultInit = {
  status: "RUN_STATUS_LOST",
  reason: "RESULT_REASON_RECORD_LOST",
  error: "the agent came back without its record of this step, which may have run",
};

export function needsJob(why: string): MusterError {
  return new MusterError("FAILED_PRECONDITION", `the step must be a job, since ${why}`, { reason: "needs_job" });
}

/** Gives a step to an agent whose stream this publisher holds, and follows it to its end. */
export async function* sendStep(
  session: Session,
  { order, journal, repeated, finished }: CheckedStep,
  signal: AbortSignal,
): AsyncGenerator<RunPlayStepResponseInit> {
  const { features, journalId, bootId } = session.hello;
  if (!features.includes(playStepsFeature)) {
    if (!repeated) throw needsJob("the agent is too old");
    return yield { events: [{ result: forgotten }] };
  }
  // Only within one journal and one boot does an agent know for sure what it has started.
  const isSameJournal = journal === `${journalId}/${bootId}`;
  const isSent = order !== null && (isSameJournal || repeated);
  const { jobId = "", play, digest, sensitive } = order ?? {};
  const inquiry = { jobId, play, digest, sensitive, kind: "ORDER_KIND_INQUIRE" } as const;
  if (isSent) session.send({ order: isSameJournal || order.kind === "ORDER_KIND_CANCEL" ? order : inquiry });
  for (const id of finished) session.send({ order: { jobId: id, kind: "ORDER_KIND_FORGET" } });
  if (!isSent) return yield { journal: `${journalId}/${bootId}` };

  const reports = new StepReports(isSameJournal ? neverStarted : forgotten, () => session.send({ order: inquiry }));
  const stopFollowing = session.followStep(jobId, reports);
  try {
    for await (const events of reports.events(signal)) yield { events };
  } finally {
    stopFollowing();
  }
}
