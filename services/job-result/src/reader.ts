import { type Caller, expectCaller, isAdminWithNoScope } from "@muster/runtime";
import type { StoredJob } from "./stored.ts";

/** The token that reads a job. */
export interface Reader {
  readonly uid: string;
  readonly isAdminWithNoScope: boolean;
}

export function readerOf(caller: Caller): Reader {
  return { uid: expectCaller(caller, "token").uid, isAdminWithNoScope: isAdminWithNoScope(caller) };
}

/** Whether a sensitive job's arguments and output are kept from the reader. */
export function isWithheld(job: StoredJob, reader: Reader): boolean {
  return job.sensitive && (job.erased === true || job.owner !== reader.uid);
}

/** Whether the reader gets what may hold an unmarked secret: a module's arguments, and why a play's task failed. */
export function mayReadPrivate(job: StoredJob, reader: Reader): boolean {
  return job.owner === reader.uid || reader.isAdminWithNoScope;
}
