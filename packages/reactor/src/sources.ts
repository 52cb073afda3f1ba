import { type ChangePage, type FollowOptions, type Job, lineOf, type Member, type Mesh } from "@muster/client";
import type { Body, Resource } from "./handler.ts";
import type { Known } from "./progress.ts";

/** What differs between the two resources. */
export interface Source<Subject> {
  readonly resource: Resource;
  follow(options: FollowOptions): AsyncIterable<ChangePage<Subject>>;
  list(): Promise<Subject[]>;
  uidOf(subject: Subject): string;
  /** `before` is given for a change from the log, which may leave out what did not change. */
  read(subject: Subject, kind: string, before: Body | undefined): Known;
  /** The kinds of change with which an object begins and ends. */
  readonly first: string;
  readonly last: string;
  /** Whether an unknown object is to be handled as created, by a reactor that has seen all up to that time, if any. */
  isNews(subject: Subject, sinceMs: number | undefined): boolean;
  /** Whether it is still of interest, so that it is resumed. */
  isLive(body: Body): boolean;
}

export function memberSource(mesh: Mesh, reactor: string): Source<Member> {
  return {
    resource: "agent",
    first: "joined",
    last: "removed",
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
        // An agent that only restarts must page nobody.
        body: lineOf({ ...member, facts, online: member.online || inGrace }),
        finalized,
        unborn: !since && !context,
        leaving: removing,
      };
    },
    isNews: () => true,
    isLive: () => true,
  };
}

export function jobSource(mesh: Mesh): Source<Job> {
  return {
    resource: "job",
    first: "created",
    last: "expired",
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
    isNews: ({ state, createdAt }, sinceMs) =>
      state === "running" || (sinceMs !== undefined && Date.parse(createdAt) >= sinceMs),
    isLive: (body) => "state" in body && body.state === "running",
  };
}
