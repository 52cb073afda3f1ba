import { firstNotAllowed, MusterError, type Stub } from "@muster/protocol";
import { type Call, expectCaller } from "@muster/runtime";
import type { JobStore } from "./job-store.ts";
import type { StoredJob } from "./stored.ts";

const freshMs = 1000;

/** What one caller may see of jobs: its own, and of others' the runs on the members in its scope. */
export class Sight {
  /** The uid of the caller's token. */
  readonly reader: string;
  readonly #call: Call;
  readonly #target: string | undefined;
  readonly #store: JobStore;
  readonly #context: Stub<"ContextService">;
  #members: { readonly uids: ReadonlySet<string>; readonly at: number } | undefined;

  constructor(call: Call, store: JobStore, context: Stub<"ContextService">) {
    const { uid, scope } = expectCaller(call.caller, "token");
    this.reader = uid;
    this.#call = call;
    this.#target = scope?.target;
    this.#store = store;
    this.#context = context;
  }

  get isConfined(): boolean {
    return Boolean(this.#target);
  }

  /** The uids whose runs of this job it sees, or nothing if it sees all. A watcher's is never older than a second. */
  async membersIn({ owner }: StoredJob): Promise<ReadonlySet<string> | undefined> {
    return this.isConfined && owner !== this.reader ? this.#inScope() : undefined;
  }

  /** Each job as if it had had only the runs in sight. Nothing for one that has none. */
  async views(jobs: readonly StoredJob[]): Promise<(StoredJob | undefined)[]> {
    const others = this.isConfined ? jobs.filter(({ owner }) => owner !== this.reader).map(({ id }) => id) : [];
    if (others.length === 0) return [...jobs];
    const counted = await this.#store.countRuns(others, [...(await this.#inScope())]);
    return jobs.map((job) => {
      const seen = counted[others.indexOf(job.id)];
      const total = seen ? Object.values(seen).reduce((sum, count) => sum + count, 0) : job.total;
      if (total === job.total || total === 0) return total === 0 ? undefined : job;
      const none = Object.fromEntries(Object.keys(job.counts).map((status) => [status, 0])) as StoredJob["counts"];
      return { ...job, total, counts: { ...none, ...seen }, target: "", changed: 0 };
    });
  }

  /** A job that is out of sight is one that does not exist. */
  async view(job: StoredJob): Promise<StoredJob> {
    const [view] = await this.views([job]);
    if (view === undefined) throw new MusterError("NOT_FOUND", `there is no job ${job.id}: it may have expired`);
    return view;
  }

  /** A token with a scope may change only a job that it could have published. */
  async demandWhole(id: string): Promise<void> {
    const { name, scope } = expectCaller(this.#call.caller, "token");
    if (scope === undefined) return;
    const { job } = await this.#store.get(id, "");
    const isOtherFunction =
      scope.functions.length > 0 && firstNotAllowed(scope, { function: job.function, env: {}, user: "" });
    if ((await this.view(job)).total < job.total || isOtherFunction) {
      throw new MusterError("PERMISSION_DENIED", `the job ${id} reaches outside the scope of the token ${name}`);
    }
  }

  async #inScope(): Promise<ReadonlySet<string>> {
    if (this.#members === undefined || performance.now() - this.#members.at > freshMs) {
      const { uids } = await this.#context.ResolveScope({ target: this.#target }, { signal: this.#call.signal });
      this.#members = { uids: new Set(uids), at: performance.now() };
    }
    return this.#members.uids;
  }
}
