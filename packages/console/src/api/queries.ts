import { keepPreviousData, type UseQueryResult, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { call, type Request, type Response, type RpcName } from "./http.ts";
import { report } from "./outage.ts";

interface Options<Data> {
  readonly enabled?: boolean;
  /** How long after each answer to ask again. */
  readonly everyMs?: number | ((data: Data | undefined) => number | false);
  /** Go on showing the last answer while the request changes. */
  readonly keepsLast?: boolean;
}

/** What a view needs to know of any query. */
export type Loading<Data> = Pick<UseQueryResult<Data>, "data" | "error" | "failureReason"> & { refetch(): unknown };

export async function read<Rpc extends RpcName>(rpc: Rpc, request: Request<Rpc>, signal?: AbortSignal) {
  try {
    const response = await call(rpc, request, signal);
    report(rpc);
    return response;
  } catch (error) {
    if (!signal?.aborted) report(rpc, error);
    throw error;
  }
}

/** An answer, with the request that it is for. The two differ from the present request while `keepsLast` applies. */
export function useRpc<Rpc extends RpcName>(rpc: Rpc, request: Request<Rpc>, options: Options<Response<Rpc>> = {}) {
  const { enabled, everyMs = false, keepsLast } = options;
  return useQuery({
    queryKey: [rpc, request],
    queryFn: async ({ signal }) => ({ ...(await read(rpc, request, signal)), request }),
    enabled,
    placeholderData: keepsLast ? keepPreviousData : undefined,
    refetchInterval({ state: { data } }) {
      // See JobViewService.
      if (data && "partial" in data && data.partial) return 1;
      return typeof everyMs === "function" ? everyMs(data) : everyMs;
    },
  });
}

type PagedRpc = { [Rpc in RpcName]: Response<Rpc> extends { nextPageToken: string } ? Rpc : never }[RpcName];

/** Every page of a listing that is small enough to be held whole. */
export function useEveryPage<Rpc extends PagedRpc, Item>(
  rpc: Rpc,
  request: Request<Rpc>,
  itemsOf: (page: Response<Rpc>) => Item[],
  { enabled, everyMs = 10_000 }: { readonly enabled?: boolean; readonly everyMs?: number | false } = {},
) {
  return useQuery({
    queryKey: [rpc, request, "every page"],
    async queryFn({ signal }) {
      const pages: Response<Rpc>[] = [];
      do pages.push(await read(rpc, { ...request, pageToken: pages.at(-1)?.nextPageToken }, signal));
      while (pages.at(-1)?.nextPageToken);
      return pages.flatMap(itemsOf);
    },
    enabled,
    refetchInterval: everyMs,
  });
}

/** A long listing, read a page at a time as the user asks for more. */
export function usePages<Item>(
  key: readonly [RpcName, object],
  readPage: (token: string, signal: AbortSignal) => Promise<{ items: Item[]; next: string }>,
  everyMs: (items: Item[]) => number | false,
) {
  const query = useInfiniteQuery({
    queryKey: [...key, "pages"],
    queryFn: ({ pageParam, signal }) => readPage(pageParam, signal),
    initialPageParam: "",
    getNextPageParam: ({ next }) => next || undefined,
    refetchInterval: ({ state }) => everyMs(state.data?.pages.flatMap(({ items }) => items) ?? []),
  });
  const { data, hasNextPage, isFetching, error, fetchNextPage } = query;
  // Under a filter, a page may be empty and still not be the last.
  const isSearching = hasNextPage && !error && data?.pages.at(-1)?.items.length === 0;
  useEffect(() => void (isSearching && !isFetching && fetchNextPage()), [isSearching, isFetching, fetchNextPage]);
  const items = data?.pages.flatMap((page) => page.items);
  return { ...query, data: isSearching && items?.length === 0 ? undefined : items };
}
