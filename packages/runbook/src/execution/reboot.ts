// A reboot is three kinds of job. One reads the kernel's boot id, one asks for the reboot, and polls follow until the
// boot id is another. So the step never rests on how the second job ended, which the reboot may well cut short.
import { formatDuration } from "@muster/protocol";
import type { RebootProgress, StepOutput, StepResult } from "./progress.ts";

const pollPauseMs = 2000;
const bootIdLength = 64;

export type RebootOutcome =
  | { readonly result: StepResult }
  | { readonly result?: undefined; readonly reboot: RebootProgress; readonly until: number };

/** What follows from the result of one of a reboot's jobs. */
export function afterRebootJob(
  reboot: RebootProgress,
  result: StepResult,
  output: StepOutput | undefined,
  { withinMs, now }: { readonly withinMs: number; readonly now: number },
): RebootOutcome {
  const bootId = result.status === "succeeded" ? output?.stdout?.trim().slice(0, bootIdLength) : undefined;
  switch (reboot.phase) {
    case "read":
      if (bootId) return { reboot: { phase: "reboot", bootId }, until: now };
      // Whether or not the boot id was read, the reboot has not been asked for.
      if (result.status === "lost") return { result: { ...result, status: "unreachable" } };
      if (result.status !== "succeeded") return { result };
      return { result: { status: "failed", reason: "function_failed", error: "the member has no boot id" } };
    case "reboot":
      if (!mayBeRebooting(result)) return { result };
      return { reboot: { ...reboot, phase: "poll", deadline: now + withinMs, polls: 0 }, until: now + pollPauseMs };
    case "poll": {
      if (bootId && bootId !== reboot.bootId) return { result: { status: "succeeded", changed: true } };
      if (result.reason === "member_removed") return { result: { ...result, status: "unreachable" } };
      if (now < reboot.deadline) return { reboot: { ...reboot, polls: reboot.polls + 1 }, until: now + pollPauseMs };
      const error = `the member has not ${bootId ? "rebooted" : "come back"} within ${formatDuration(withinMs)}`;
      return { result: { status: "timed_out", reason: "timeout", error } };
    }
  }
}

/** A shutdown kills the command by a signal, or takes the agent away first. */
function mayBeRebooting({ status, reason, exitCode }: StepResult): boolean {
  if (status !== "failed") return ["succeeded", "lost", "timed_out"].includes(status);
  return exitCode === undefined ? reason === "interrupted" || reason === "unknown" : exitCode > 128;
}
