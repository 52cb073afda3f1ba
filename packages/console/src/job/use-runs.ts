import type { JobJson, WatchRunsResponseJson } from "@muster/protocol";
import { byNaturalOrder } from "@muster/text";
import { useRef, useState } from "react";
import type { RpcName } from "../api/http.ts";
import type { Loading } from "../api/queries.ts";
import { useRefresh, useStream } from "../api/streams.ts";
import { wordOf } from "../components/text.tsx";

/** A job, and where each of its runs stands. */
export interface Runs {
  readonly job: JobJson;
  /** The members' ids, in natural order. It is the same array for as long as no member is added. */
  readonly ids: readonly string[];
  /** In the order of `ids`. */
  readonly statuses: readonly string[];
}

/** Follows a job. After a break the mesh sends every run again, so nothing is missed. `rpcs` are read after each change. */
export function useRuns(jobId: string, ...rpcs: RpcName[]): Loading<Runs> {
  const [runs, setRuns] = useState<Runs>();
  const known = useRef({ statuses: new Map<string, string>(), ids: [] as string[] }).current;
  const refresh = useRefresh(50, ...rpcs);
  const error = useStream("WatchRuns", { jobId }, (messages: WatchRunsResponseJson[]) => {
    for (const message of messages)
      for (const { agent, status } of message.runs) known.statuses.set(agent, wordOf(status));
    if (known.ids.length < known.statuses.size) known.ids = [...known.statuses.keys()].sort(byNaturalOrder);
    const job = messages.at(-1)?.job;
    if (job) setRuns({ job, ids: known.ids, statuses: known.ids.map((id) => known.statuses.get(id) ?? "") });
    refresh();
  });
  return { data: runs, error: error ?? null, failureReason: null, refetch: () => location.reload() };
}
