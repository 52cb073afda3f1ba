import { firstOutsideScope, type JobInit, MusterError } from "@muster/protocol";
import { type Call, type Caller, describeHolder, expectCaller } from "@muster/runtime";
import type { Stub } from "@muster/transport";
import type { Dependencies } from "./dependencies.ts";
import { toJobMessage } from "./job-message.ts";
import type { JobStore } from "./job-store.ts";
import type { PayloadCipher } from "./payload-cipher.ts";
import { type Reader, readerOf } from "./reader.ts";
import type { ScopeFields, StoredJob } from "./stored.ts";

const freshMs = 1000;

/**
 * What one caller may see of jobs. A token sees all of its own jobs. It sees another token's job only if the function,
 * variables and user lie within its scope, and then only the runs on the members in its scope.
 */
export class JobVisibility {
  readonly reader: Reader;
  readonly #token: Caller & { kind: "token" };
  readonly #signal: AbortSignal;
  readonly #store: JobStore;
  readonly #context: Stub<"ContextService">;
  readonly #cipher: PayloadCipher;
  #members: { readonly uids: ReadonlySet<string>; readonly at: number } | undefined;

  constructor({ caller, signal }: Call, { store, context, cipher }: Dependencies) {
    this.#token = expectCaller(caller, "token");
    this.reader = readerOf(caller);
    this.#signal = signal;
    this.#store = store;
    this.#context = context;
    this.#cipher = cipher;
  }

  get hasScope(): boolean {
    return this.#token.scope !== undefined;
  }

  /** The members whose runs of this job the caller sees, or undefined for all. The list is at most a second old. */
  async membersIn({ owner }: StoredJob): Promise<ReadonlySet<string> | undefined> {
    return this.#token.scope?.target && owner !== this.reader.uid ? this.#inScope() : undefined;
  }

  /**
   * Each job as if it had had only the runs that the caller may see. Undefined for a job that the caller may not see.
   */
  async views(jobs: readonly StoredJob[]): Promise<(StoredJob | undefined)[]> {
    const others = this.hasScope ? jobs.filter(({ owner }) => owner !== this.reader.uid) : [];
    if (others.length === 0) return [...jobs];
    const allowed = await this.#withCallInScope(others);
    const narrowed = await this.#narrowToMembers(allowed);
    return jobs.map((job) => (job.owner === this.reader.uid ? job : narrowed[allowed.indexOf(job)]));
  }

  /** Throws NOT_FOUND for a job that the caller may not see, as for one that does not exist. */
  async view(job: StoredJob): Promise<StoredJob> {
    const [view] = await this.views([job]);
    if (view === undefined) throw noSuchJob(job.id);
    return view;
  }

  /** A job, or a view of one, as this caller is to get it. */
  toMessage(job: StoredJob): JobInit {
    return toJobMessage(job, this.reader, this.#cipher);
  }

  /** A token with a scope may change or repeat only a job that it could have published. */
  async requireWholeInScope(id: string): Promise<void> {
    if (!this.hasScope) return;
    const { job } = await this.#store.get(id);
    if (job.owner === this.reader.uid) return;
    const [[view], [fields]] = await Promise.all([this.#narrowToMembers([job]), this.#store.scopeFieldsOf([job])]);
    if (view === undefined) throw noSuchJob(id);
    const reason = this.#whyNotWhole(job, view, fields);
    if (reason === undefined) return;
    const message = `the job ${id} reaches outside the scope of the ${describeHolder(this.#token.name)}: ${reason}`;
    throw new MusterError("PERMISSION_DENIED", message);
  }

  /** The answer names no variable, user or member, since the caller may not see those. */
  #whyNotWhole(job: StoredJob, view: StoredJob, fields: ScopeFields | undefined): string | undefined {
    if (firstOutsideScope(this.#token.scope, { function: job.function, env: {}, user: "" }))
      return "its function is outside it";
    if (!this.#isCallInScope(job, fields)) return "a variable or the user is outside it";
    if (view.total < job.total) return "some of the members are outside it";
    const hasFiles = fields?.hasFiles ?? job.grantId !== undefined;
    return hasFiles && this.#token.hasFilesOf !== job.id ? "the token has not uploaded the job's files" : undefined;
  }

  /** A job whose variables and user can no longer be known lies outside any scope that limits them. */
  #isCallInScope(job: StoredJob, fields: ScopeFields | undefined): boolean {
    const { scope } = this.#token;
    if (fields === undefined) return !scope?.functions.length;
    return firstOutsideScope(scope, { function: job.function, ...fields }) === undefined;
  }

  async #withCallInScope(jobs: StoredJob[]): Promise<StoredJob[]> {
    if (!this.#token.scope?.functions.length) return jobs;
    const fields = await this.#store.scopeFieldsOf(jobs);
    return jobs.filter((job, i) => this.#isCallInScope(job, fields[i]));
  }

  /** Undefined for a job that has no run on a member in scope. */
  async #narrowToMembers(jobs: StoredJob[]): Promise<(StoredJob | undefined)[]> {
    if (!this.#token.scope?.target || jobs.length === 0) return jobs;
    const ids = jobs.map(({ id }) => id);
    const counted = await this.#store.countRuns(ids, [...(await this.#inScope())]);
    return jobs.map((job, i) => {
      const total = Object.values(counted[i] ?? {}).reduce((sum, count) => sum + count, 0);
      if (total === job.total || total === 0) return total === 0 ? undefined : job;
      const none = Object.fromEntries(Object.keys(job.counts).map((status) => [status, 0])) as StoredJob["counts"];
      return { ...job, total, counts: { ...none, ...counted[i] }, target: "", changed: 0 };
    });
  }

  async #inScope(): Promise<ReadonlySet<string>> {
    if (this.#members === undefined || performance.now() - this.#members.at > freshMs) {
      const request = { target: this.#token.scope?.target };
      const { uids } = await this.#context.ResolveScope(request, { signal: this.#signal });
      this.#members = { uids: new Set(uids), at: performance.now() };
    }
    return this.#members.uids;
  }
}

export function noSuchJob(id: string): MusterError {
  return new MusterError("NOT_FOUND", `there is no job ${id}: it may have expired`);
}
