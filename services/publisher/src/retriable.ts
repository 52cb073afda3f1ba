import { automationLabels, type CompleteSpec, type GetJobResponse, type Job, MusterError } from "@muster/protocol";

/** A job, and the spec with which to publish it again. Throws if it cannot be retried. */
export function retriable({ job, invocation, withheldArguments }: GetJobResponse): { job: Job; spec: CompleteSpec } {
  if (!job?.policy) throw new MusterError("INTERNAL", "job-result answered without the job");
  const refusal = (why: string): MusterError => new MusterError("FAILED_PRECONDITION", `the job ${job.id} ${why}`);
  if (job.play) throw refusal("is the record of a play: run its playbook again");
  const execution = job.labels[automationLabels.execution];
  if (execution) throw refusal(`is a step of the execution ${execution}: resume that`);
  if (!invocation) throw new MusterError("FAILED_PRECONDITION", whyUnknown(job, withheldArguments));
  if (job.state === "JOB_STATE_RUNNING") throw refusal("is still running: wait for it, or cancel it");
  if (invocation.deliveries) throw refusal("is a pull, and a retry would collect nothing: pull again");
  const { target, policy, title, labels, annotations, parent } = job;
  return { job, spec: { target, invocation, policy, title, labels, annotations, parent } };
}

function whyUnknown({ id, policy }: Job, withheld: readonly string[]): string {
  const theArguments = `the arguments of the job ${id}`;
  // A job-result of the first release names none, and treats a module's arguments as a sensitive job's.
  if (policy?.sensitive || withheld.length === 0) {
    return `${theArguments} are sensitive: only the token that published it can retry it, and only until its arguments are erased`;
  }
  return withheld.includes("*")
    ? `${theArguments} are withheld: only its publisher or an administrator with no scope can retry a module, and only if its arguments were kept`
    : `some of ${theArguments} are withheld, since they may be secret (${withheld.join(", ")}): publish it anew`;
}
