import { type ChangePage, type FollowOptions, type Job, lineOf, type Member, type Mesh } from "@muster/client";
import type { Body, Resource } from "./handler.ts";
import type { ObjectState } from "./progress.ts";

/** How to list, follow and read one resource: members or jobs. */
export interface Source<Subject> {
  readonly resource: Resource;
  follow(options: FollowOptions): AsyncIterable<ChangePage<Subject>>;
  list(): Promise<Subject[]>;
  uidOf(subject: Subject): string;
  /** `before` is given for a change from the log, which may leave out what did not change. */
  read(subject: Subject, kind: string, before: Body | undefined): ObjectState;
  /** The kinds of change with which an object begins and ends. */
  readonly createdKind: string;
  readonly deletedKind: string;
  /**
   * Whether to handle an unknown object as created. `sinceMs` is the time up to which the reactor has seen all changes.
   */
  isNew(subject: Subject, sinceMs: number | undefined): boolean;
  /** Whether the object is still of interest, and so gets a `resume` cycle. */
  isLive(body: Body): boolean;
}

export function memberSource(mesh: Mesh, reactor: string): Source<Member> {
  return {
    resource: "agent",
    createdKind: "joined",
    deletedKind: "removed",
    follow: (options) => mesh.changes.members(options),
    list: async () => (await mesh.members()).members,
    uidOf: ({ uid }) => uid,
    read(member, kind, before) {
      const { uid, revision, finalizers, since, context, removing = false, inGrace = false } = member;
      const facts = kind !== "facts" && before && "facts" in before ? before.facts : member.facts;
      const finalized = finalizers?.includes(reactor) ?? false;
      return {
        uid,
        revision,
        // An agent in its grace counts as online, so that a mere restart triggers no handler.
        body: lineOf({ ...member, facts, online: member.online || inGrace }),
        finalized,
        unborn: !since && !context,
        leaving: removing,
      };
    },
    isNew: () => true,
    isLive: () => true,
  };
}

export function jobSource(mesh: Mesh): Source<Job> {
  return {
    resource: "job",
    createdKind: "created",
    deletedKind: "expired",
    follow: (options) => mesh.changes.jobs(options),
    list: async () => (await mesh.jobs({ limit: Number.MAX_SAFE_INTEGER })).jobs.reverse(),
    uidOf: ({ id }) => id,
    read: ({ revision, ...body }) => ({
      uid: body.id,
      revision,
      body,
      finalized: false,
      unborn: false,
      leaving: false,
    }),
    // A new reactor would otherwise respond to last week's jobs.
    isNew: ({ state, createdAt }, sinceMs) =>
      state === "running" || (sinceMs !== undefined && Date.parse(createdAt) >= sinceMs),
    isLive: (body) => "state" in body && body.state === "running",
  };
}
