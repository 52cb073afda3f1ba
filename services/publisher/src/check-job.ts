import { formatBytes, quote } from "@muster/base";
import {
  type CompleteSpec,
  checkAnnotations,
  checkArgumentDepth,
  checkArgumentSize,
  checkLabels,
  checkSha256,
  checkStatus,
  checkUserName,
  type Duration,
  emptySpec,
  firstOutsideScope,
  formatDuration,
  fromRunStatus,
  fromStruct,
  type Invocation,
  invalid,
  isJobId,
  type JobPolicy,
  type JobSpec,
  limits,
  MusterError,
  mixesForms,
  type ResolveTargetResponse,
  type RunRequest,
  resultStatuses,
  specOf,
  toMs,
} from "@muster/protocol";
import { type Caller, describeHolder, expectCaller } from "@muster/runtime";
import { checkRollout } from "./check-rollout.ts";

/** The job that a request asks for. This is where the flat form of a request ends. */
export function requestedSpec(request: RunRequest): CompleteSpec {
  if (mixesForms(request)) throw invalid("give the job either as spec or in the request's flat fields, and not both");
  return completeSpec(specOf(request));
}

export function completeSpec(spec: JobSpec): CompleteSpec {
  const invocation = spec.invocation ?? emptySpec().invocation;
  if (invocation.module || invocation.catalogue.length > 0 || invocation.releases.length > 0) {
    throw invalid("only the mesh sets an invocation's module, catalogue and releases: leave them out");
  }
  return { ...spec, invocation, policy: spec.policy ?? emptySpec().policy };
}

/** Refuses a job that no member could run as it was meant. Messages never repeat a value: it may be secret. */
export function checkJob(spec: CompleteSpec, requestId: string): void {
  const { invocation, policy, title, labels, annotations } = spec;
  const { function: name, kwargs, files } = invocation;
  if (name === "") throw invalid('a job needs a function, such as "test.ping"');
  if (name.length > limits.nameLength || !/^\w[\w.-]*$/.test(name)) {
    throw invalid(`${quote(name)} is not the name of a function, such as "cmd.run"`);
  }
  for (const [what, { length }] of Object.entries({ "request id": requestId, title })) {
    if (length > limits.nameLength)
      throw invalid(`the ${what} has ${length} characters, and the limit is ${limits.nameLength}`);
  }

  checkArgumentDepth(fromStruct(kwargs));
  checkProcessSettings(invocation);

  if (files.length > limits.filesPerJob) {
    throw invalid(`the job has ${files.length} files, and the limit is ${limits.filesPerJob}`);
  }
  files.forEach(checkSha256);

  if (toMs(invocation.timeout) === 0) throw invalid("the timeout must be above 0; leave it out for none");
  checkDuration("timeout", invocation.timeout);
  checkDuration("splay", invocation.splay);
  checkDuration("wait for members that are away", policy.waitOnline);
  checkDuration("wait between batches", policy.rollout?.batchWait ?? null);
  if (policy.rollout) checkRollout(policy.rollout);
  for (const status of policy.fromJob?.statuses ?? []) checkStatus(fromRunStatus(status), resultStatuses);
  if (spec.parent !== "" && !isJobId(spec.parent)) throw invalid(`${quote(spec.parent)} is not the whole id of a play`);
  checkLabels(labels);
  checkAnnotations(annotations);
}

/** What a job and a tunnel have in common. */
export function checkProcessSettings(call: Pick<Invocation, "user" | "cwd" | "env">): void {
  const { user, cwd, env } = call;
  checkArgumentSize(call);
  if (user !== "") checkUserName(user);
  if (cwd.includes("\0")) throw invalid("the working folder holds a NUL character");
  for (const [key, value] of Object.entries(env)) {
    if (!/^[^=\0]+$/.test(key)) throw invalid(`${quote(key)} cannot be the name of an environment variable`);
    if (Buffer.byteLength(`${key}=${value}`) >= limits.variableBytes) {
      throw invalid(
        `the environment variable ${quote(key)} is over Linux's limit of ${formatBytes(limits.variableBytes)}`,
      );
    }
    if (value.includes("\0")) throw invalid(`the environment variable ${quote(key)} holds a NUL character`);
  }
}

/** The members are checked by the context service, and the files by the file service. */
export function checkScope(call: Pick<Invocation, "function" | "env" | "user">, caller: Caller): void {
  const { name, scope } = expectCaller(caller, "token");
  const refused = firstOutsideScope(scope, call);
  if (!scope || !refused) return;
  const allowed = [
    ...scope.functions,
    ...scope.env.map((glob) => `--env ${glob}`),
    ...scope.users.map((glob) => `--user ${glob}`),
  ];
  throw new MusterError(
    "PERMISSION_DENIED",
    `${refused} is outside the scope of the ${describeHolder(name)}, which allows ${allowed.join(", ")}`,
  );
}

/** A gateway sees the arguments and output of its contexts' runs, so a member must not be able to make itself one. */
export function checkGateways({ sensitive }: JobPolicy, { untrustedGateways }: ResolveTargetResponse): void {
  if (sensitive && untrustedGateways) {
    throw invalid(
      "a sensitive job goes to a context only if that has a --gateway which names agents by ids or labels, and not by facts",
    );
  }
}

function checkDuration(what: string, duration: Duration | null): void {
  const ms = toMs(duration) ?? 0;
  if (ms < 0) throw invalid(`the ${what} cannot be negative`);
  if (ms > limits.durationMs) throw invalid(`the ${what} is over the limit of ${formatDuration(limits.durationMs)}`);
}
