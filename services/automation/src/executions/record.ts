// What is stored of an execution, besides its log. Times named `...At` are dates, and the others are on the steady clock.
import type { ExecutionStateWord, MemberCounts, RunbookFile } from "@muster/protocol";
import type { Controls, PlannedMember, Position, StageMembers } from "@muster/runbook";

/** A token or a person. All of one's sign-ins and links have the same uid. */
export interface Identity {
  readonly uid: string;
  readonly name: string;
}

export interface ExecutionRecord {
  readonly id: string;
  /** Stands for the call, to tell a repeated request from another with the same request id. */
  readonly digest: string;
  readonly runbook: string;
  readonly version: number;
  readonly starter: Identity;
  readonly address: string;
  readonly traceparent?: string | undefined;
  readonly schedule?: string | undefined;
  /** Without the secret ones. */
  readonly parameters: Readonly<Record<string, string>>;
  /** The names of those. */
  readonly secrets: readonly string[];
  readonly limit: string;
  readonly check: boolean;
  readonly approvals: number;
  readonly createdAt: number;

  readonly state: ExecutionStateWord;
  readonly finishedAt?: number | undefined;
  /** When it ended, for its retention. */
  readonly ended?: number | undefined;
  readonly approval?: ApprovalRequest | undefined;
  readonly cancel?: Controls["cancel"];
  readonly resumes: number;
  /** Set from when a resumption is asked for until the members' progress has been wound back. */
  readonly resumeDue?: true | undefined;
  /** Absent until its first decision. */
  readonly position?: Position | undefined;
  readonly counts: MemberCounts;
}

export interface ApprovalRequest {
  readonly requestedBy: string;
  /** The uids that may not approve. */
  readonly askers: readonly string[];
  readonly expiresAt: number;
  readonly deadline: number;
  readonly approvers: readonly Identity[];
  readonly rejectedBy?: string;
  readonly reason?: string;
}

/** The large part of what is fixed when an execution is requested. */
export interface PlanRecord {
  readonly source: string;
  readonly files: readonly RunbookFile[];
  readonly members: readonly PlannedMember[];
  readonly stages: readonly StageMembers[];
  /** The uid of each member that an `on` names, by its id. */
  readonly delegates: Readonly<Record<string, string>>;
}
