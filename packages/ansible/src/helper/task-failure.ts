// Decides what a task's result means to Ansible, from the result's reason. An agent of the first release gives no
// reason, so for it the other fields decide, and where those cannot, a harmless second job does.
import type { Result } from "@muster/client";

/**
 * - `ended`: the task's program ran, or could not be run. Ansible is told the exit code, as over ssh.
 * - `interrupted`: the task may have run. Ansible marks the host as unreachable.
 * - `declined`: nothing ran, and Ansible's own command line may still work. Ansible tries that.
 */
export type TaskOutcome = "ended" | "interrupted" | "declined";

export interface Task {
  readonly isModule: boolean;
  readonly usesSudo: boolean;
  /** Runs a job that has no effect, in the same way as the task. It gives an exit code wherever the task could run. */
  probe(): Promise<Result>;
}

export async function outcomeOfTask(result: Result, { isModule, usesSudo, probe }: Task): Promise<TaskOutcome> {
  const hasStarted = result.startedAt !== undefined;
  if (!isUnexplained(result)) {
    const couldNotBecome = usesSudo && result.status === "failed" && !hasStarted;
    return couldNotBecome || (isModule && result.reason === "no_python") ? "declined" : "ended";
  }
  if (hasStarted && !isModule) return "ended";
  const probed = await probe();
  // Only a cause that lasts, such as a missing Python or a refusing sudo, shows that the task did not run.
  const failsAlike = isUnexplained(probed) && (probed.startedAt !== undefined) === hasStarted;
  if (failsAlike) return isModule || usesSudo ? "declined" : "ended";
  return hasStarted ? "ended" : "interrupted";
}

/**
 * For any job of a playbook. If an agent of the first release lost track of a run, it lacks the run's end or output.
 */
export function wasInterrupted(result: Result): boolean {
  const { reason, startedAt, durationMs, truncated } = result;
  if (!isUnexplained(result)) return reason === "interrupted";
  return startedAt !== undefined && (durationMs === undefined || truncated === true);
}

function isUnexplained({ status, reason, exitCode }: Result): boolean {
  return status === "failed" && reason === "unknown" && exitCode === undefined;
}
