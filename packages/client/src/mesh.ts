import { validTraceparent } from "@muster/base";
import {
  notOptions as _,
  fromRunStatus,
  guardMethods,
  hasReason,
  installFunction,
  invalid,
  MusterError,
  type RunRequestInit,
  requestFor,
  upgradeFunction,
} from "@muster/protocol";
import { type AuditEntry, type AuditOptions, auditOptions, readAudit } from "./audit.ts";
import { Executions } from "./automation/executions.ts";
import { Notifications } from "./automation/notifications.ts";
import { Runbooks } from "./automation/runbooks.ts";
import { Schedules } from "./automation/schedules.ts";
import { Changes } from "./changes.ts";
import { Connection } from "./connection.ts";
import { Contexts } from "./contexts.ts";
import { publishWithContent } from "./direct-push.ts";
import { type PairChanges, toEdit } from "./fields.ts";
import {
  type Prepared,
  type PullOptions,
  type PushOptions,
  preparePush,
  prepareScript,
  pushOptions,
  Transfer,
  transferOptions,
  uploadBytes,
  uploadFile,
} from "./files.ts";
import { Functions } from "./functions.ts";
import { Groups } from "./groups.ts";
import { type Health, readHealth } from "./health.ts";
import { type JobCall, toJobCall } from "./job-call.ts";
import { JobHandle, type WatchFilter } from "./job-handle.ts";
import {
  type HistoryFilter,
  type HistoryRun,
  historyOptions,
  jobListOptions,
  listHistory,
  listJobs,
} from "./job-listings.ts";
import { JobViews } from "./job-views.ts";
import { type Job, type JobFilter, type RunState, toJob } from "./jobs.ts";
import { type Edited, editMembers } from "./member-edits.ts";
import {
  type CountOptions,
  countMembers,
  countOptions,
  type FactCounts,
  listMembers,
  type MemberList,
  type MemberOptions,
  memberOptions,
} from "./member-queries.ts";
import type { Member } from "./members.ts";
import { Modules } from "./modules.ts";
import type { PageOptions } from "./paging.ts";
import { Plays } from "./plays.ts";
import { explainRefusal, type Governor, type Published, publishAndWatch, publishOnce } from "./publish.ts";
import { Collector } from "./pull.ts";
import { Reactors } from "./reactors.ts";
import {
  type InstallOptions,
  installOptions,
  prepareRelease,
  Releases,
  type UpgradeOptions,
  upgradeOptions,
} from "./releases.ts";
import { type RunOptions, runOptions, toSpec } from "./run-options.ts";
import { type Selected, type StrictOption, toSelected } from "./selection.ts";
import { Sessions } from "./sessions.ts";
import { type ConnectOptions, findSettings } from "./settings.ts";
import { unreadInput, uploadInput } from "./standard-input.ts";
import { type Identity, Tokens, whoami } from "./tokens.ts";
import { Tunnels } from "./tunnels/tunnels.ts";

export async function connect(options: ConnectOptions = {}): Promise<Mesh> {
  return new Mesh(new Connection(findSettings(options, process.env), options));
}

interface MatchedMember extends Pick<Member, "id" | "online"> {
  readonly canary?: true;
}

/** A connection to a mesh. Every failure is a `MusterError`. */
export class Mesh {
  readonly tokens: Tokens;
  readonly sessions: Sessions;
  readonly groups: Groups;
  readonly contexts: Contexts;
  readonly modules: Modules;
  readonly releases: Releases;
  readonly functions: Functions;
  readonly views: JobViews;
  readonly plays: Plays;
  readonly changes: Changes;
  readonly reactors: Reactors;
  readonly runbooks: Runbooks;
  readonly executions: Executions;
  readonly schedules: Schedules;
  readonly notifications: Notifications;
  readonly tunnels: Tunnels;
  readonly #connection: Connection;
  readonly #governor: Governor | undefined;

  static {
    const failed = (mesh: Mesh, error: unknown) => new JobHandle(mesh.#connection, Promise.reject(error));
    guardMethods(
      Mesh,
      {
        run: [_, _, runOptions],
        push: [_, _, _, pushOptions],
        pull: [_, _, _, { ...transferOptions, kwargs: true }],
        install: [_, installOptions],
        upgrade: [_, upgradeOptions],
        dryRun: [_, _, runOptions],
        upload: [_],
        watch: [_, { snapshot: true, member: true, statuses: true }],
        retry: [_, { includeLost: true, requestId: true }],
        job: [_],
        jobs: [jobListOptions],
        spec: [_],
        history: [_, historyOptions],
        runs: [_],
        members: [_, memberOptions],
        countMembers: [_, _, countOptions],
        whoami: [],
        health: [],
        label: [_, _, { strict: true }],
        annotate: [_, _, { strict: true }],
        labelJob: [_, { labels: true, annotations: true }],
        remove: [_, { force: true }],
        audit: [auditOptions],
        governedBy: [_],
        close: [],
      },
      { run: failed, push: failed, pull: failed, install: failed, upgrade: failed, watch: failed, retry: failed },
    );
  }

  constructor(connection: Connection, governor?: Governor) {
    this.#governor = governor;
    this.changes = new Changes(connection);
    this.reactors = new Reactors(connection);
    this.#connection = connection;
    this.tokens = new Tokens(connection);
    this.sessions = new Sessions(connection);
    this.contexts = new Contexts(connection);
    this.groups = new Groups(connection);
    this.modules = new Modules(connection);
    this.releases = new Releases(connection);
    this.functions = new Functions(connection);
    this.views = new JobViews(connection);
    this.plays = new Plays(connection);
    this.runbooks = new Runbooks(connection, governor);
    this.executions = new Executions(connection);
    this.schedules = new Schedules(connection);
    this.notifications = new Notifications(connection);
    this.tunnels = new Tunnels(connection);
  }

  /** Publishes a job at once. For `cmd.script`, the first argument is a local file, which is uploaded. */
  run(target: string, name: string, options: RunOptions = {}): JobHandle {
    const needsUpload = name === "cmd.script" && options.kwargs?.sha256 === undefined;
    return this.#publish(target, name, async (transfer) => (needsUpload ? prepareScript(transfer, options) : options));
  }

  /** Copies a file or a folder to the members. A `remote` that ends in `/` is the folder to put it in. */
  push(target: string, local: string, remote: string, options: PushOptions = {}): JobHandle {
    return this.#publish(target, "file.push", (transfer) => preparePush(transfer, local, remote, options));
  }

  /**
   * Copies a file or a folder from each member into `localDir/<its id>/`. A member's files arrive as its result is
   * read.
   */
  pull(target: string, remote: string, localDir: string, given: PullOptions = {}): JobHandle {
    const { preserve, inPlace, store, onProgress, ...options } = given;
    const prepare = async (): Promise<RunOptions> => {
      if (remote === "" || localDir === "") throw invalid(`the ${remote === "" ? "remote" : "local"} path is empty`);
      return { ...options, args: [remote] };
    };
    return this.#publish(target, "file.pull", prepare, new Collector(this.#connection, { ...given, remote, localDir }));
  }

  /** Makes agents of the target's ssh contexts. It takes an administrator with no scope. */
  install(target: string, options: InstallOptions = {}): JobHandle {
    return this.#publish(target, installFunction, () => prepareRelease(this.#connection, installFunction, options));
  }

  /** Changes the target's agents to one of the mesh's releases. An agent on which that fails goes back by itself. */
  upgrade(target: string, options: UpgradeOptions = {}): JobHandle {
    return this.#publish(target, upgradeFunction, () => prepareRelease(this.#connection, upgradeFunction, options));
  }

  /** Checks a job and the right to publish it, and lists its members. Nothing runs. */
  async dryRun(
    target: string,
    name: string,
    options: RunOptions = {},
  ): Promise<Selected & { readonly members: MatchedMember[] }> {
    const request = {
      ...requestFor(toSpec(target, name, options, options.stdin === undefined ? undefined : unreadInput)),
      requestId: options.requestId,
      dryRun: true,
    };
    const connection = this.#connection;
    const response = await connection
      .repeat((call) => connection.publisher.Publish(request, call))
      .catch((error: unknown) => explainRefusal(connection, request, error));
    const members = response.members.map(({ canary, ...member }) => ({ ...member, ...(canary && { canary }) }));
    return { members, ...toSelected(response) };
  }

  /** Stores some bytes, or the file at a path, unless they are there. Returns the SHA-256 for `RunOptions.files`. */
  async upload(content: string | Buffer): Promise<string> {
    const transfer = new Transfer(this.#connection, this.#connection.options.signal);
    return typeof content === "string" ? uploadFile(transfer, content) : uploadBytes(transfer, content);
  }

  /** A job that was published before, by anyone. With `snapshot`, a loop over it ends after what is stored now. */
  watch(jobId: string, filter: WatchFilter = {}): JobHandle {
    return new JobHandle(this.#connection, Promise.resolve({ jobId }), filter);
  }

  /**
   * Publishes a finished job again for the members on which it did not succeed. A `lost` run may have run, so it is
   * left out unless `includeLost` is set.
   */
  retry(jobId: string, options: { readonly includeLost?: boolean; readonly requestId?: string } = {}): JobHandle {
    const connection = this.#connection;
    const requestId = options.requestId || this.#governor?.requestIdFor(jobId, "");
    const request = { jobId, includeLost: options.includeLost, annotations: this.#governor?.annotations };
    const published = publishOnce(connection, requestId, (requestId, call) =>
      connection.publisher.RetryJob({ ...request, requestId }, call),
    );
    this.#governor?.onPublish(published);
    return new JobHandle(connection, published);
  }

  async job(jobId: string): Promise<Job> {
    return toJob((await this.#connection.repeat((call) => this.#connection.jobs.GetJob({ jobId }, call))).job);
  }

  /** The whole call that a job was published with, less what is withheld from this token. */
  async spec(jobId: string): Promise<JobCall> {
    return toJobCall(await this.#connection.repeat((call) => this.#connection.jobs.GetJob({ jobId }, call)));
  }

  /** One page of jobs, newest first. `next`, if there may be more, is the `page` to ask for after it. */
  async jobs(options: JobFilter & PageOptions = {}): Promise<{ jobs: Job[]; next?: string }> {
    return listJobs(this.#connection, options);
  }

  /** One page of a member's runs, newest first. It is paged as `jobs` is. */
  async history(
    member: string,
    options: HistoryFilter & PageOptions = {},
  ): Promise<{ runs: HistoryRun[]; next?: string }> {
    return listHistory(this.#connection, member, options);
  }

  /** Where each run of a job stands now, in no order. */
  async runs(jobId: string): Promise<RunState[]> {
    const pages = await this.#connection.allPages((pageToken, call) =>
      this.#connection.jobs.ListRuns({ jobId, pageToken }, call),
    );
    const runs = new Map(
      pages.flatMap((page) => page.runs.map(({ agent, status }) => [agent, fromRunStatus(status)] as const)),
    );
    return [...runs].map(([agent, status]) => ({ agent, status }));
  }

  /** The members that a target matches, by id. */
  async members(target = "*", options: MemberOptions = {}): Promise<MemberList> {
    return listMembers(this.#connection, target, options);
  }

  /** How many of the members that a target matches have each value of a fact. */
  async countMembers(target: string, fact: string, options: CountOptions = {}): Promise<FactCounts> {
    return countMembers(this.#connection, target, fact, options);
  }

  /** The token that this connection uses, and the mesh's address. */
  async whoami(): Promise<Identity> {
    return whoami(this.#connection);
  }

  /** Which parts of the mesh are serving, its release, and when its certificates expire. */
  async health(): Promise<Health> {
    return readHealth(this.#connection);
  }

  /** Sets labels, and removes those given as `null`, on every member that the target matches. */
  async label(target: string, labels: PairChanges, options: StrictOption = {}): Promise<Edited> {
    return editMembers(this.#connection, "label", target, labels, options);
  }

  /** Sets and removes annotations, as `label` does for labels. */
  async annotate(target: string, annotations: PairChanges, options: StrictOption = {}): Promise<Edited> {
    return editMembers(this.#connection, "annotation", target, annotations, options);
  }

  /** Sets and removes a job's labels and annotations. */
  async labelJob(
    jobId: string,
    { labels = {}, annotations = {} }: { readonly labels?: PairChanges; readonly annotations?: PairChanges },
  ): Promise<{ readonly changed: boolean }> {
    const { set: setLabels, remove: removeLabels } = toEdit("label", labels);
    const { set: setAnnotations, remove: removeAnnotations } = toEdit("annotation", annotations);
    const request = { jobId, setLabels, removeLabels, setAnnotations, removeAnnotations };
    return this.#connection.repeat((call) => this.#connection.jobs.LabelJob(request, call));
  }

  /**
   * Removes these members for good, and returns the ids of those that this call took away. Without
   * `force`, one that has finalizers is only marked as `removing`.
   */
  async remove(
    members: readonly Pick<Member, "uid">[],
    { force }: { readonly force?: boolean | undefined } = {},
  ): Promise<string[]> {
    const uids = members.map(({ uid }) => uid);
    return (await this.#connection.context.RemoveMembers({ uids, force }, this.#connection.options)).ids;
  }

  /** The audit log, newest first unless asked otherwise. */
  async *audit(options: AuditOptions = {}): AsyncGenerator<AuditEntry> {
    yield* readAudit(this.#connection, options);
  }

  /** The same mesh over the same connection, with a governor for its jobs. A reactor gives one to each handler. */
  governedBy(governor: Governor): Mesh {
    return new Mesh(this.#connection, governor);
  }

  /** Waits for the jobs that are being published, then ends every call and tunnel. Jobs go on in the mesh. */
  async close(): Promise<void> {
    await this.#connection.close();
  }

  #publish(
    target: string,
    name: string,
    prepare: (transfer: Transfer) => Promise<Prepared>,
    collector?: Collector,
  ): JobHandle {
    const connection = this.#connection;
    // Closing waits for a publish, so only a cancellation stops its transfers.
    const transfers = new AbortController();
    const abandon = (): void => transfers.abort(new MusterError("CANCELLED", "the transfer was cancelled"));
    const governor = this.#governor;
    const governedId = governor?.requestIdFor(target, name);
    const publish = async (): Promise<Published> => {
      const { signal } = transfers;
      const transfer = new Transfer(connection, signal);
      const { heldBack, ...options } = await prepare(transfer);
      const secrecy = options.sensitive
        ? { token: connection.settings.token, requestId: options.requestId || governedId }
        : undefined;
      const stdin =
        options.stdin === undefined ? undefined : await uploadInput(options.stdin, { ...transfer, signal, secrecy });
      const annotations = { ...options.annotations, ...governor?.annotations };
      const spec = toSpec(target, name, { ...options, annotations }, stdin);
      const request = requestFor({ ...spec, invocation: { ...spec.invocation, deliveries: collector !== undefined } });
      const traced = validTraceparent(options.traceparent) && { metadata: { traceparent: options.traceparent } };
      const givenId = options.requestId || governedId;
      const send = (request: RunRequestInit): Promise<Published> =>
        publishOnce(connection, givenId, (requestId, call) =>
          publishAndWatch(connection, { ...request, requestId }, { ...call, ...traced }),
        );
      try {
        return await (heldBack
          ? publishWithContent(connection, transfer.fileClient, heldBack, request, send, Boolean(givenId))
          : send(request));
      } catch (error) {
        const jobId = hasReason(error, "request_id_reused") && error.details.jobId;
        if (!jobId || !governor || options.requestId) throw error;
        governor.onMismatch(jobId);
        return { jobId };
      }
    };
    const published = publish();
    governor?.onPublish(published);
    return new JobHandle(connection, published, {
      known: true,
      abandon,
      ...(collector && {
        begin: (job, grantId) => collector.begin(job, grantId, transfers.signal),
        end: () => collector.end(),
        finish: (result, grantId) => collector.finish(result, grantId, transfers.signal),
      }),
    });
  }
}
