import { useDocumentVisibility } from "@mantine/hooks";
import { useEffect, useEffectEvent, useMemo, useState } from "react";
import { isTransient, type Request, type Response, type RpcName, stream } from "./http.ts";
import { report } from "./outage.ts";
import { queryClient } from "./query-client.ts";

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Keeps a stream open, and opens it again whenever it breaks. Returns an error that trying again cannot mend. A hidden
 * tab closes its streams, since without TLS a browser gives all tabs six connections between them.
 *
 * `resume` gives the fields with which to open it again, such as a cursor. Such a stream may end, and is then polled.
 */
export function useStream<Rpc extends RpcName>(
  rpc: Rpc,
  request: Request<Rpc>,
  onMessages: (messages: Response<Rpc>[]) => void,
  resume?: () => Request<Rpc>,
): Error | undefined {
  const [failure, setFailure] = useState<Error>();
  const isVisible = useDocumentVisibility() === "visible";
  const handle = useEffectEvent(onMessages);
  const resumption = useEffectEvent(() => resume?.());
  const json = JSON.stringify(request);

  useEffect(() => {
    if (!isVisible) return;
    const closed = new AbortController();
    async function follow(): Promise<void> {
      for (let delayMs = 250; !closed.signal.aborted; delayMs = Math.min(2000, 2 * delayMs)) {
        try {
          for await (const messages of stream(rpc, { ...JSON.parse(json), ...resumption() }, closed.signal)) {
            report(rpc);
            delayMs = 250;
            handle(messages);
          }
          if (resumption()) delayMs = 1000;
        } catch (error) {
          if (closed.signal.aborted) return;
          report(rpc, error);
          if (!isTransient(error)) return setFailure(error as Error);
        }
        await pause(delayMs);
      }
    }
    setFailure(undefined);
    void follow();
    return () => closed.abort();
  }, [rpc, json, isVisible]);
  return failure;
}

/**
 * Returns a function that has the queries of these RPCs read again. However often it is called, one reading is under
 * way at a time, and one begins after the last call.
 */
export function useRefresh(restMs: number, ...rpcs: RpcName[]): () => void {
  const names = rpcs.join();
  return useMemo(() => {
    const filter = {
      predicate: ({ queryKey }: { queryKey: readonly unknown[] }) => names.split(",").includes(String(queryKey[0])),
    };
    let [isDue, isRunning] = [false, false];
    return async () => {
      isDue = true;
      if (isRunning) return;
      for (isRunning = true; isDue; ) {
        const since = performance.now();
        // A reading that is under way is joined, and may have begun before the change.
        isDue = queryClient.isFetching(filter) > 0;
        await queryClient.invalidateQueries(filter, { cancelRefetch: false });
        await pause(Math.max(restMs, Math.min(2000, performance.now() - since)));
      }
      isRunning = false;
    };
  }, [names, restMs]);
}

/** Has these queries follow a log of changes. A stream's first message comes at once, so a break leaves no gap. */
export function useLive(log: "WatchMemberChanges" | "WatchJobChanges", ...rpcs: RpcName[]): void {
  useStream(log, {}, useRefresh(400, ...rpcs));
}
