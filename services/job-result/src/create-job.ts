import {
  invalid,
  jobIdOf,
  MusterError,
  needOfLaterRelease,
  noMatch,
  type StoreJobRequest,
  type WatchJobResponseInit,
} from "@muster/protocol";
import { type Call, expectCaller } from "@muster/runtime";
import type { Dependencies } from "./dependencies.ts";
import type { Creation, JobToCreate } from "./job-store.ts";
import { describeJob } from "./new-job.ts";
import { dispatchOf } from "./relay-store.ts";
import type { StoredJob } from "./stored.ts";
import { withoutSecrets } from "./stored-call.ts";
import { watchJob } from "./watch-job.ts";

/** The RPCs of the first release have only `job`. */
type Request = Pick<StoreJobRequest, "job"> & Partial<StoreJobRequest>;

/** Stores a job, or finds the one that its request id made before. `created` is absent for that one. */
export async function createJob(
  request: Request | null,
  { caller, traceparent }: Call,
  deps: Dependencies,
): Promise<{ jobId: string; created?: StoredJob }> {
  const { job: given, ...added } = request ?? {};
  if (!given?.invocation) throw invalid("a job needs an invocation");
  const { target, invocation, policy, members } = given;
  const kept = invocation.module && !policy?.sensitive ? withoutSecrets(invocation) : undefined;
  const job = describeJob({ ...given, ...added, invocation }, expectCaller(caller, "token"), deps.cipher, kept);
  const toCreate = { job: { ...job, traceparent }, target, invocation, members, kept };
  const need = needOfLaterRelease({ invocation, policy, parent: job.parent, play: job.play });

  let creation = await storeAndDispatch({ ...toCreate, needsUpgrade: need !== undefined }, deps);
  if (need && creation.outcome === "old") {
    await deps.upgrade.begin(need);
    creation = await storeAndDispatch(toCreate, deps);
  }
  if (creation.outcome === "empty") throw noMatch(target);
  if (creation.outcome === "orphan") {
    const message = `the parent ${job.parent} is not a play that this token began`;
    throw new MusterError("FAILED_PRECONDITION", message, { reason: "no_such_parent" });
  }
  if (creation.outcome !== "created") return { jobId: job.id };
  deps.log.info({ job: job.id, function: job.function, members: members.length, token: job.publisher }, "stored a job");
  return { jobId: job.id, created: creation.job };
}

export async function* createAndWatchJob(
  request: Request | null,
  call: Call,
  deps: Dependencies,
): AsyncGenerator<WatchJobResponseInit> {
  const jobId = jobIdOf(expectCaller(call.caller, "token").uid, request?.job?.requestId ?? "");
  const subscription = deps.wakeups.subscribe(jobId, call.signal);
  const { created } = await createJob(request, call, deps);
  const whole = { jobId, cursor: "", snapshot: false, member: "", statuses: [] };
  yield* watchJob(whole, call, deps, { subscription, created });
}

async function storeAndDispatch(toCreate: JobToCreate, { store, relays }: Dependencies): Promise<Creation> {
  const creation = await store.create({ ...toCreate, ownLeases: relays.leases }).catch((error: unknown) => {
    relays.lookForOrders();
    throw error;
  });
  if (creation.outcome === "created" && creation.order) {
    const [lease, after, id, connections, route] = creation.order;
    const entry = { job: creation.job, connections, route };
    relays.offer(lease, after, id, dispatchOf(entry, "ORDER_KIND_START", toCreate.invocation));
  }
  return creation;
}
